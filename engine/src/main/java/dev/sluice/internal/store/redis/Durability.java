package dev.sluice.internal.store.redis;

import java.time.Duration;
import java.util.regex.Pattern;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Asks a Redis whether its settings can lose counters. A managed one, or an ACL, may not let it. */
final class Durability {

    private static final Duration DEADLINE = Duration.ofSeconds(3);
    private static final Pattern EVICTION = Pattern.compile("(?m)^maxmemory_policy:(?!noeviction)([\\w-]+)");

    private Durability() {}

    static Flux<String> risksOf(String server, RedisLink link, boolean hasMonthlyQuotas) {
        Flux<String> eviction = link.run(redis -> redis.info("memory"))
                .flatMapMany(info -> Flux.fromStream(EVICTION.matcher(info).results()))
                .map(policy -> server + " has maxmemory-policy " + policy.group(1)
                        + ": when it is full it drops counters, and their clients get a fresh quota. Set noeviction");
        Mono<String> persistence = link.run(redis -> redis.info("persistence"))
                .filter(info -> info.contains("aof_enabled:0"))
                .flatMap(info -> link.run(redis -> redis.configGet("save")))
                .filter(config -> "".equals(config.get("save")))
                .map(
                        config -> server
                                + " saves nothing to disk: if it restarts, the usage of monthly quotas is lost. Set appendonly yes");
        return eviction.concatWith(hasMonthlyQuotas ? persistence : Mono.empty())
                .timeout(DEADLINE)
                .onErrorComplete();
    }
}
