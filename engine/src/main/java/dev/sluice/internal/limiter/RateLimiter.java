package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.ledger.Statement;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.RequestLoop;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Takes charges from their counters. It knows nothing of requests or of HTTP. */
public interface RateLimiter extends AutoCloseable {

    /**
     * Takes all of the charges or none, each of which has to be able to fit. It never fails. If it has to wait, it
     * completes on the caller's loop, and so do the adjustments. It must not be cancelled, or what it took would be lost.
     */
    Mono<Acquisition> acquire(List<Charge> charges, RequestLoop loop);

    /** What corrects charges that any replica may have taken. Its results come on the loop. */
    Adjuster adjuster(RequestLoop loop);

    /** Reads a counter, and spends nothing. It fails if the store does. */
    Mono<StoreResult> inspect(Charge charge);

    /** Gives a counter all of its quota back, and tells what it had used. It fails if the store does. */
    Mono<StoreResult> reset(Charge charge);

    /** Sends an amendment. It fails if the store does. */
    Mono<StoreResult> amend(Operation.Amend amendment);

    /** Reads a counter that has a ledger. It fails if the store does. */
    default Mono<Statement> statement(Charge charge) {
        return inspect(charge).map(result -> Statement.of(charge, result));
    }

    /** Takes the steps of a change until none is left, and gives the counter as it then is. A step that finds the ledger changed is worked out again. */
    default Mono<Statement> amend(Statement from, Function<Statement, Operation.@Nullable Amend> change) {
        Operation.Amend step = change.apply(from);
        return step == null
                ? Mono.just(from)
                : amend(step).flatMap(result -> amend(Statement.of(from.charge(), result), change));
    }

    /** Whether this replica has usage of a counter that the store may lack. */
    default boolean owes(Charge charge) {
        return false;
    }

    default Losses losses() {
        return Losses.NONE;
    }

    /** What the health endpoint shows of the store. */
    Map<String, String> status();

    @Override
    default void close() {}
}
