package dev.sluice.internal.keys;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.keys.Introspection.Grant;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** The key service's answers, by the digests of their keys. An answer that is in use is renewed before it is old. */
public final class KeyCache {

    private static final Duration FRESH = Duration.ofMinutes(1);
    private static final long RENEWED_AFTER = TimeUnit.SECONDS.toMicros(45);
    private static final long RENEWAL_INTERVAL = TimeUnit.SECONDS.toMicros(5);

    /** How long a key that has been idle waits for a new answer, so that one which was revoked meanwhile does not pass: three times what the service usually takes, within these microseconds. */
    private static final long MIN_WAIT = 50_000;

    private static final long MAX_WAIT = 1_000_000;

    private static final int BYTES_OF_AN_ENTRY = 280;
    private static final int BYTES_OF_NUMBERS = 48;
    private static final int MAX_INACTIVE = 50_000;

    /** Half of a SHA-256, which takes a third of the memory of its hex digits. */
    private record Digest(long high, long low) {

        static Digest of(String sha256) {
            return new Digest(
                    HexFormat.fromHexDigitsToLong(sha256, 0, 16), HexFormat.fromHexDigitsToLong(sha256, 16, 32));
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Digest digest && high == digest.high && low == digest.low;
        }

        @Override
        public int hashCode() {
            return (int) high;
        }
    }

    /** An answer, with when it was asked for and when it may be used no more, in microseconds. */
    private static final class Entry {
        private final Caller caller;
        private final long asked;
        private final long until;
        private volatile long renewal;

        Entry(Caller caller, long asked, long until) {
            this.caller = caller;
            this.asked = asked;
            this.until = until;
            this.renewal = asked + RENEWED_AFTER;
        }

        int bytes() {
            return BYTES_OF_AN_ENTRY
                    + (caller.limits().isEmpty()
                            ? 0
                            : BYTES_OF_NUMBERS + Long.BYTES * caller.limits().size())
                    + 2 * (requireNonNullElse(caller.key(), "") + requireNonNullElse(caller.user(), "")).length();
        }
    }

    private final KeyService service;
    private final long keptFor;
    private final TimeSource clock;
    private final Cache<Digest, Entry> active;
    private final Cache<Digest, Boolean> inactive;
    private final Map<Digest, CompletableFuture<@Nullable Caller>> underWay = new ConcurrentHashMap<>();
    private volatile boolean isSlow;
    private volatile long usualMicros;
    private long forgettings;

    /** Takes how long an answer is used while it cannot be renewed, and how much memory all may take. */
    public KeyCache(KeyService service, Duration keptFor, long bytes, TimeSource clock) {
        this.service = service;
        this.keptFor = TimeUnit.MICROSECONDS.convert(keptFor);
        this.clock = clock;
        this.active = Caffeine.newBuilder()
                .maximumWeight(bytes)
                .weigher((Digest digest, Entry entry) -> entry.bytes())
                .executor(Runnable::run)
                .build();
        this.inactive = Caffeine.newBuilder()
                .maximumSize(MAX_INACTIVE)
                .expireAfterWrite(FRESH)
                .ticker(() -> clock.micros() * 1000)
                .executor(Runnable::run)
                .build();
    }

    /** Whose key this is, as far as is known without asking. */
    public @Nullable Caller known(String sha256) {
        Entry entry = active.getIfPresent(Digest.of(sha256));
        return entry != null && clock.micros() < entry.until ? entry.caller : null;
    }

    /** Whose key this is; empty if it is nobody's. */
    public Mono<Caller> find(String key, String sha256, String address, RequestLoop loop) {
        Digest digest = Digest.of(sha256);
        Entry entry = active.getIfPresent(digest);
        long now = clock.micros();
        if (entry == null || now >= entry.until) {
            return inactive.getIfPresent(digest) != null
                    ? Mono.empty()
                    : Mono.fromFuture(ask(key, digest, address), true);
        }
        CompletableFuture<@Nullable Caller> renewed = now < entry.renewal ? null : renew(key, digest, entry, now);
        if (now - entry.asked <= FRESH.toNanos() / 1000 || isSlow || service.isFailing()) {
            return Mono.just(entry.caller);
        }
        CompletableFuture<@Nullable Caller> awaited = renewed != null ? renewed : underWay.get(digest);
        return awaited == null
                ? Mono.just(entry.caller)
                : Mono.fromFuture(awaited, true)
                        .timeout(
                                Duration.of(Math.max(MIN_WAIT, Math.min(3 * usualMicros, MAX_WAIT)), ChronoUnit.MICROS),
                                loop.timers())
                        .onErrorResume(late -> {
                            isSlow = true;
                            return Mono.just(entry.caller);
                        });
    }

    /** Drops the answers about these tenants and keys, and whatever is being asked just now. */
    public void forget(Set<String> tenants, Set<String> hashes) {
        synchronized (this) {
            forgettings++;
        }
        underWay.clear();
        List<Digest> digests = hashes.stream().map(Digest::of).toList();
        active.invalidateAll(digests);
        inactive.invalidateAll(digests);
        if (!tenants.isEmpty()) {
            active.asMap()
                    .values()
                    .removeIf(entry -> entry.caller.tenant() != null && tenants.contains(entry.caller.tenant()));
            inactive.invalidateAll();
        }
    }

    /** Whether the latest look-up has failed. */
    public boolean isFailing() {
        return service.isFailing();
    }

    public long size() {
        return active.estimatedSize();
    }

    private CompletableFuture<@Nullable Caller> renew(String key, Digest digest, Entry entry, long now) {
        entry.renewal = now + RENEWAL_INTERVAL;
        return ask(key, digest, null);
    }

    /** Asks, or joins whoever does already. */
    private CompletableFuture<@Nullable Caller> ask(String key, Digest digest, @Nullable String address) {
        CompletableFuture<@Nullable Caller> answer = new CompletableFuture<>();
        CompletableFuture<@Nullable Caller> earlier = underWay.putIfAbsent(digest, answer);
        if (earlier != null) {
            return earlier;
        }
        long asked = clock.micros();
        long forgettingsBefore = forgettings();
        service.ask(key, address)
                .filter(grant -> grant.expires() > clock.micros())
                .doOnSuccess(grant -> keep(digest, grant, asked, forgettingsBefore))
                .doOnTerminate(() -> underWay.remove(digest, answer))
                .map(Grant::caller)
                .subscribe(answer::complete, answer::completeExceptionally, () -> answer.complete(null));
        return answer;
    }

    private synchronized long forgettings() {
        return forgettings;
    }

    /** An answer from before a key was forgotten may be from before it was revoked, so it is not kept. */
    private synchronized void keep(Digest digest, @Nullable Grant grant, long asked, long forgettingsBefore) {
        isSlow = false;
        long took = clock.micros() - asked;
        usualMicros = usualMicros == 0 ? took : (3 * usualMicros + took) / 4;
        if (grant == null) {
            active.invalidate(digest);
        }
        if (forgettings == forgettingsBefore && grant == null) {
            inactive.put(digest, true);
        } else if (forgettings == forgettingsBefore && grant != null) {
            active.put(digest, new Entry(grant.caller(), asked, Math.min(grant.expires(), asked + keptFor)));
        }
    }

    public KeyCache join(CacheBudget budget) {
        budget.add(active, 1);
        budget.add(inactive, BYTES_OF_AN_ENTRY);
        return this;
    }
}
