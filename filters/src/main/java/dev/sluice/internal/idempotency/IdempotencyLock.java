package dev.sluice.internal.idempotency;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.store.AtomicKeyValueStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.time.TimeSource;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/** One request's hold on its key. Whatever is in doubt stays on record, so nothing makes a request run twice. */
final class IdempotencyLock {
    private static final Logger log = LoggerFactory.getLogger(IdempotencyLock.class);
    private static final Retry UNTIL_THE_STORE_IS_BACK = Retry.fixedDelay(30, Duration.ofSeconds(1));
    private static final Duration RECORD_TIMEOUT = Duration.ofSeconds(1);

    /** What every lock needs. */
    record Services(AtomicKeyValueStore claims, StorageQuota quota, IdempotencySettings settings, TimeSource clock) {}

    private final Services services;
    private final StorageQuota.Owner owner;
    private final @Nullable RecordCipher shared;
    private final @Nullable RecordCipher own;
    private final @Nullable RecordCipher version1;
    private final IdempotencyRecord running;
    private final RequestLoop loop;
    private final AtomicBoolean settling = new AtomicBoolean();
    private Acquisition.@Nullable Granted quotaTaken;

    /** The record that it holds, or is trying to. */
    private volatile RecordCipher cipher;

    IdempotencyLock(Services services, KeyedRequest keyed, String request, RequestLoop loop) {
        this.services = services;
        this.owner = StorageQuota.Owner.of(keyed.caller(), keyed.credentials(), keyed.address());
        this.shared = keyed.sharedRecord();
        this.own = keyed.ownRecord();
        this.version1 = keyed.version1Record();
        this.cipher = shared != null ? shared : requireNonNull(own);
        this.running = IdempotencyRecord.running(
                request, Sender.of(keyed), services.clock().now());
        this.loop = loop;
    }

    /** Why a request may not run. */
    sealed interface Obstacle {
        record Earlier(IdempotencyRecord stored) implements Obstacle {}

        record Refused(Refusal refusal) implements Obstacle {}
    }

    /** Tries to take the lock, and is empty if it did. A caller that is out of room still gets its earlier responses. */
    Mono<Obstacle> take() {
        return services.quota()
                .forAKey(owner, loop)
                .flatMap(acquisition -> {
                    Obstacle overBudget = new Obstacle.Refused(services.quota().refusalOf(acquisition));
                    if (acquisition instanceof Acquisition.Granted admitted) {
                        quotaTaken = admitted;
                        return readOthers()
                                .doOnError(error -> admitted.refund().subscribe())
                                .switchIfEmpty(claim())
                                .delayUntil(earlier -> admitted.refund())
                                .<Obstacle>map(Obstacle.Earlier::new);
                    }
                    return acquisition instanceof Acquisition.Denied ? earlier(overBudget) : Mono.just(overBudget);
                })
                .onErrorReturn(
                        StoreException.class,
                        new Obstacle.Refused(Refusal.unavailable("The Idempotency-Key cannot be checked right now.")))
                .transform(loop::resume);
    }

    /** Deletes the record of a request that has not run, so that a repeat may. */
    Mono<Void> release() {
        return settle(read(cipher)
                .filter(stored -> stored.run() == running.run())
                .flatMap(mine -> services.claims()
                        .delete(cipher.name())
                        .then(requireNonNull(quotaTaken).refund())));
    }

    Mono<Void> endedWithoutAnAnswer() {
        return settle(write(cipher.seal(running.unknown())));
    }

    /** Records the response, with a null body if that is too large to keep. */
    Mono<Void> answered(int status, HttpHeaders headers, byte @Nullable [] body) {
        byte[] bare = cipher.seal(running.answered(status));
        byte[] whole = body == null ? bare : cipher.seal(running.answered(status, headers, body));
        Mono<byte[]> chosen = body == null
                ? Mono.just(bare)
                : services.quota().forAResponse(owner, whole.length, loop).map(fits -> fits ? whole : bare);
        return settle(chosen.cache().flatMap(this::write));
    }

    boolean isSettled() {
        return settling.get();
    }

    /** Writes the first record. One that timed out may have arrived all the same, and is released. */
    private Mono<Boolean> create() {
        return services.claims()
                .create(cipher.name(), cipher.seal(running), services.settings().keepFor())
                .doOnError(
                        error -> error instanceof StoreException failure && failure.mayHaveRun(),
                        error -> release().subscribe());
    }

    /** Claims the key, and is empty if it did. If the shared record is another caller's, this one has its own. */
    private Mono<IdempotencyRecord> claim() {
        return Mono.defer(this::create)
                .filter(created -> !created)
                .flatMap(lost -> read(cipher).defaultIfEmpty(running))
                .flatMap(first -> {
                    if (own == null || cipher.equals(own) || !first.isForeignTo(running)) {
                        return Mono.just(first);
                    }
                    cipher = own;
                    return claim();
                });
    }

    private Mono<Obstacle> earlier(Obstacle otherwise) {
        return readOthers()
                .switchIfEmpty(read(cipher).filter(first -> !first.isForeignTo(running)))
                .<Obstacle>map(Obstacle.Earlier::new)
                .defaultIfEmpty(otherwise);
    }

    /** Reads the records that the key may have beside the one that would be claimed. */
    private Mono<IdempotencyRecord> readOthers() {
        return Flux.mergeSequential(read(version1), read(shared == null ? null : own))
                .collectList()
                .flatMap(found -> Mono.justOrEmpty(found.stream().findFirst()));
    }

    private Mono<IdempotencyRecord> read(@Nullable RecordCipher which) {
        return which == null
                ? Mono.empty()
                : services.claims().read(which.name()).map(which::open);
    }

    /** The key's time runs from its first request, as the room that it took does. */
    private Mono<Void> write(byte[] document) {
        return Mono.defer(() -> {
            Duration left = Duration.between(
                    services.clock().now(),
                    running.started().plus(services.settings().keepFor()));
            return left.toMillis() > 0 ? services.claims().write(cipher.name(), document, left) : Mono.empty();
        });
    }

    /**
     * Records an outcome, of which only the first counts. The response waits for it briefly, so that a repeat which
     * follows at once finds it.
     */
    private Mono<Void> settle(Mono<Void> change) {
        return Mono.defer(() -> settling.getAndSet(true)
                ? Mono.empty()
                : Mono.fromFuture(
                                change.retryWhen(UNTIL_THE_STORE_IS_BACK)
                                        .doOnError(
                                                error -> log.debug(
                                                        "An outcome could not be recorded, so repeats of its request will get 410"))
                                        .onErrorComplete()
                                        .toFuture(),
                                true)
                        .timeout(RECORD_TIMEOUT, Mono.empty(), loop.timers())
                        .transform(loop::resume));
    }
}
