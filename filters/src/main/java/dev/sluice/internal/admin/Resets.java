package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.billing.TenantDirectory;
import dev.sluice.internal.store.StoreException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.springframework.http.HttpStatus;

/** Resets counters, and keeps on the bill what monthly ones had used. */
record Resets(Counters counters, TenantDirectory directory) {

    /** Gives each counter as it was. Monthly ones go one by one, so that a failure of the store leaves at most one in doubt. */
    List<CounterView> reset(List<CounterRef> counterRefs) {
        Predicate<CounterRef> isMonthly = counter -> counter.limit().quota().isMonthly();
        List<CounterView> cleared = new ArrayList<>(
                counters.clear(counterRefs.stream().filter(isMonthly.negate()).toList()));
        counterRefs.stream().filter(isMonthly).forEach(counter -> cleared.add(resetMonthly(counter)));
        return cleared;
    }

    /** If the store fails in the middle, only the operator can be told what was used. */
    private CounterView resetMonthly(CounterRef counter) {
        CounterView view = counters.read(List.of(counter), null).get(0);
        try {
            view = counters.clear(List.of(counter)).get(0);
            Stream.ofNullable(view.asReset()).forEach(directory::note);
            return view;
        } catch (StoreException e) {
            throw new AdminException(
                    HttpStatus.SERVICE_UNAVAILABLE,
                    "The store failed during the reset. " + hadUsed(view)
                            + ". If its usage is less than that once the store is back, add this to the bill");
        }
    }

    static String hadUsed(CounterView view) {
        return view.title() + " had used " + requireNonNull(view.figures()).used();
    }
}
