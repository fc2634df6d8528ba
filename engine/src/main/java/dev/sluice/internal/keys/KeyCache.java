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
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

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

    /** A look-up that is under way, and the tenants that have been forgotten since it began. Its answer may be older than their change. */
    private static final class LookUp {
        private final Sinks.One<Caller> answer = Sinks.one();
        private final List<Set<String>> forgotten = new CopyOnWriteArrayList<>();

        /** Nobody knows whose an inactive key is, so any tenant may have made it active. */
        boolean isOutdated(@Nullable Caller caller, int forgettings) {
            return forgotten.stream()
                    .limit(forgettings)
                    .anyMatch(tenants ->
                            caller == null || (caller.tenant() != null && tenants.contains(caller.tenant())));
        }
    }

    private final KeyService service;
    private final long keptFor;
    private final TimeSource clock;
    private final Cache<Digest, Entry> active;
    private final Cache<Digest, Boolean> inactive;
    private final Map<Digest, LookUp> underWay = new ConcurrentHashMap<>();
    private volatile boolean isSlow;
    private volatile long usualMicros;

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
                    : service.inTime(answerOf(ask(key, digest, address), () -> ask(key, digest, address)), loop);
        }
        LookUp renewed = now < entry.renewal ? null : renew(key, digest, entry, now);
        if (now - entry.asked <= FRESH.toNanos() / 1000 || isSlow || service.isFailing()) {
            return Mono.just(entry.caller);
        }
        LookUp awaited = renewed != null ? renewed : underWay.get(digest);
        return awaited == null
                ? Mono.just(entry.caller)
                : awaited.answer
                        .asMono()
                        .timeout(
                                Duration.of(Math.max(MIN_WAIT, Math.min(3 * usualMicros, MAX_WAIT)), ChronoUnit.MICROS),
                                loop.timers())
                        .onErrorResume(late -> {
                            isSlow = true;
                            return Mono.just(entry.caller);
                        });
    }

    /** The answer of a look-up. A request that comes after its tenant was forgotten has the service asked again. */
    private static Mono<Caller> answerOf(LookUp lookUp, Supplier<LookUp> again) {
        int forgettings = lookUp.forgotten.size();
        return lookUp.answer
                .asMono()
                .singleOptional()
                .flatMap(caller -> lookUp.isOutdated(caller.orElse(null), forgettings)
                        ? again.get().answer.asMono()
                        : Mono.justOrEmpty(caller));
    }

    /** Drops the answers about these tenants and keys, also those that are on their way. */
    public void forget(Set<String> tenants, Set<String> hashes) {
        List<Digest> digests = hashes.stream().map(Digest::of).toList();
        synchronized (this) {
            digests.forEach(underWay::remove);
            if (!tenants.isEmpty()) {
                underWay.values().forEach(lookUp -> lookUp.forgotten.add(tenants));
            }
        }
        active.invalidateAll(digests);
        inactive.invalidateAll(digests);
        if (!tenants.isEmpty()) {
            active.asMap()
                    .values()
                    .removeIf(entry -> entry.caller.tenant() != null && tenants.contains(entry.caller.tenant()));
            inactive.invalidateAll();
        }
    }

    /** How the key service is doing, as the status shows it. */
    public String state() {
        return service.state();
    }

    public long size() {
        return active.estimatedSize();
    }

    private LookUp renew(String key, Digest digest, Entry entry, long now) {
        entry.renewal = now + RENEWAL_INTERVAL;
        return ask(key, digest, null);
    }

    /** Asks, or joins whoever does already. */
    private LookUp ask(String key, Digest digest, @Nullable String address) {
        LookUp lookUp = new LookUp();
        LookUp earlier = underWay.putIfAbsent(digest, lookUp);
        if (earlier != null) {
            return earlier;
        }
        long asked = clock.micros();
        service.ask(key, address)
                .filter(grant -> grant.expires() > clock.micros())
                .doOnSuccess(grant -> keep(digest, lookUp, grant, asked))
                .doOnError(error -> underWay.remove(digest, lookUp))
                .map(Grant::caller)
                .subscribe(lookUp.answer::tryEmitValue, lookUp.answer::tryEmitError, lookUp.answer::tryEmitEmpty);
        return lookUp;
    }

    /** An answer from before its key or its tenant was forgotten may be from before the key was revoked, so it is not kept. */
    private synchronized void keep(Digest digest, LookUp lookUp, @Nullable Grant grant, long asked) {
        isSlow = false;
        long took = clock.micros() - asked;
        usualMicros = usualMicros == 0 ? took : (3 * usualMicros + took) / 4;
        if (grant == null) {
            active.invalidate(digest);
        }
        if (lookUp.equals(underWay.get(digest))
                && !lookUp.isOutdated(grant == null ? null : grant.caller(), Integer.MAX_VALUE)) {
            if (grant == null) {
                inactive.put(digest, true);
            } else {
                active.put(digest, new Entry(grant.caller(), asked, Math.min(grant.expires(), asked + keptFor)));
            }
        }
        underWay.remove(digest, lookUp);
    }

    public KeyCache join(CacheBudget budget) {
        budget.add(active, 1);
        budget.add(inactive, BYTES_OF_AN_ENTRY);
        return this;
    }
}
