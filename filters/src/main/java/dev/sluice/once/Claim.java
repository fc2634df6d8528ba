package dev.sluice.once;

import static java.util.Objects.requireNonNull;

import dev.sluice.decide.Decision;
import dev.sluice.respond.Refusal;
import dev.sluice.store.Claims;
import dev.sluice.store.StoreException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.retry.Retry;

/** One request's hold on its key. Whatever is in doubt stays on record, so nothing makes a request run twice. */
final class Claim {
    private static final Logger log = LoggerFactory.getLogger(Claim.class);
    private static final Retry UNTIL_THE_STORE_IS_BACK = Retry.fixedDelay(30, Duration.ofSeconds(1));
    private static final Duration LONGEST_HOLD_UP = Duration.ofSeconds(1);

    /** What every claim needs. */
    record Office(Claims claims, Room room, IdempotencySettings settings) {}

    private final Office office;
    private final Room.Taker taker;
    private final Envelope envelope;
    private final Kept running;
    private final Executor home;
    private final AtomicBoolean settling = new AtomicBoolean();
    private Decision.@Nullable Admitted roomTaken;

    Claim(Office office, Room.Taker taker, String key, String request, Executor home) {
        this.office = office;
        this.taker = taker;
        this.envelope = new Envelope(taker.caller(), key);
        this.running = Kept.running(request);
        this.home = home;
    }

    /** Why a request may not run. */
    sealed interface Obstacle {
        record Earlier(Kept kept) implements Obstacle {}

        record Refused(Refusal refusal) implements Obstacle {}
    }

    /** Empty if the key is now this request's. A caller that is out of room still gets its earlier responses. */
    Mono<Obstacle> take() {
        return office.room()
                .forAKey(taker, home)
                .flatMap(decision -> {
                    Obstacle noRoom = new Obstacle.Refused(Room.refusalOf(decision));
                    if (decision instanceof Decision.Admitted admitted) {
                        roomTaken = admitted;
                        return create().filter(created -> !created)
                                .flatMap(lost -> Room.giveBack(admitted).then(earlier(new Obstacle.Earlier(running))));
                    }
                    return decision instanceof Decision.Refused ? earlier(noRoom) : Mono.just(noRoom);
                })
                .onErrorReturn(
                        StoreException.class,
                        new Obstacle.Refused(Refusal.unavailable("The Idempotency-Key cannot be checked right now.")))
                .publishOn(Schedulers.fromExecutor(home));
    }

    /** The request has not run, so a repeat may. */
    Mono<Void> release() {
        return settle(read().filter(kept -> kept.run() == running.run())
                .flatMap(
                        own -> office.claims().delete(envelope.name()).then(Room.giveBack(requireNonNull(roomTaken)))));
    }

    Mono<Void> endedWithoutAnAnswer() {
        return settle(write(envelope.seal(running.unknown())));
    }

    /** Takes a null body if that is too large to keep. */
    Mono<Void> answered(int status, HttpHeaders headers, byte @Nullable [] body) {
        byte[] bare = envelope.seal(running.answered(status));
        byte[] whole = body == null ? bare : envelope.seal(running.answered(status, headers, body));
        Mono<byte[]> chosen = body == null
                ? Mono.just(bare)
                : office.room().forAResponse(taker, whole.length, home).map(fits -> fits ? whole : bare);
        return settle(chosen.cache().flatMap(this::write));
    }

    boolean isSettled() {
        return settling.get();
    }

    /** A claim that timed out may have arrived all the same. */
    private Mono<Boolean> create() {
        return office.claims()
                .create(
                        envelope.name(),
                        envelope.seal(running),
                        office.settings().keepFor())
                .doOnError(
                        error -> error instanceof StoreException failure && failure.mayHaveRun(),
                        error -> release().subscribe());
    }

    private Mono<Obstacle> earlier(Obstacle otherwise) {
        return read().<Obstacle>map(Obstacle.Earlier::new).defaultIfEmpty(otherwise);
    }

    private Mono<Kept> read() {
        return office.claims().read(envelope.name()).map(envelope::open);
    }

    /** The key's time runs from its first request, as the room that it took does. */
    private Mono<Void> write(byte[] document) {
        return Mono.defer(() -> {
            Duration left = Duration.between(
                    Instant.now(), running.started().plus(office.settings().keepFor()));
            return left.toMillis() > 0 ? office.claims().write(envelope.name(), document, left) : Mono.empty();
        });
    }

    /** Only the first outcome counts. The response waits for it briefly, so that a repeat which follows at once finds it. */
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
                        .timeout(LONGEST_HOLD_UP, Mono.empty())
                        .publishOn(Schedulers.fromExecutor(home)));
    }
}
