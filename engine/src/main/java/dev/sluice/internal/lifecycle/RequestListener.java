package dev.sluice.internal.lifecycle;

import dev.sluice.internal.policy.Limit;

/** Hears what becomes of every request, on the request's loop. */
public interface RequestListener {

    default void decided(DecisionEvent event) {}

    /** Hears of a decision once it stands. An admission does not stand if its request is then shed. */
    default void concluded(DecisionEvent event) {}

    /** Hears that a response lacks the header with its cost under a limit, so that the reserve stays charged. */
    default void costIsMissing(Limit limit) {}

    /** Hears that a request is over. Its true costs are on their way to the store. */
    default void ended(RequestSummary summary) {}
}
