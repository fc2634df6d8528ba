package dev.sluice.store;

import dev.sluice.match.Charge;
import java.util.List;
import reactor.core.publisher.Mono;

/** Keeps counters. */
public interface Store {

    /**
     * Decides requests in order: each takes all of its charges, or none. A request names a counter at most once, and
     * only with a cost that {@linkplain Charge#canEverFit can fit}.
     *
     * @return a verdict for each request, or a {@link StoreException}
     */
    Mono<List<Verdict>> take(List<List<Charge>> requests);
}
