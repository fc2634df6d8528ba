package dev.sluice.bench.overload;

import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What came of a trial. Shares are percentages. */
record Outcome(Trial trial, WorkerPool upstream, List<Clients.Call> calls) {

    private static final int TIME_TO_FOLLOW = 10;

    /** How much of the capacity was answered in time. Where that changes, it is the worse of the stretches from 10 s after. */
    double goodput() {
        return trial.load() == Load.HALVING
                ? Math.min(
                        goodput(Load.HALVED_FROM + TIME_TO_FOLLOW, Load.HALVED_UNTIL),
                        goodput(Load.HALVED_UNTIL + TIME_TO_FOLLOW, Load.END))
                : goodput(Load.LEAD_IN, Load.END);
    }

    double served(Tenant tenant) {
        return share(
                between(Load.LEAD_IN, Load.END)
                        .filter(call -> call.tenant() == tenant)
                        .toList(),
                Clients.Call::isServed);
    }

    double turnedAway() {
        return share(calls, Clients.Call::isTurnedAway);
    }

    double servedOfAll() {
        return share(calls, Clients.Call::isServed);
    }

    /** Of the requests that were not turned away, in milliseconds. A client that gave up counts with its wait. */
    double p99() {
        double[] sorted = between(Load.LEAD_IN, Load.END)
                .filter(call -> !call.isTurnedAway())
                .mapToDouble(Clients.Call::millis)
                .sorted()
                .toArray();
        return sorted[sorted.length * 99 / 100];
    }

    Stream<Clients.Call> between(int from, int to) {
        return calls.stream().filter(call -> call.second() >= from && call.second() < to);
    }

    /** Answers count when they come, so none is credited to a stretch in which it was only waiting. */
    private double goodput(int from, int to) {
        long answers = calls.stream()
                .filter(Clients.Call::isServed)
                .mapToDouble(call -> call.second() + call.millis() / 1000)
                .filter(second -> second >= from && second < to)
                .count();
        return 100 * answers * upstream.meanWork() / upstream.workersAt(from) / (to - from);
    }

    private static double share(List<Clients.Call> all, Predicate<Clients.Call> counted) {
        return 100.0 * all.stream().filter(counted).count() / all.size();
    }
}
