package dev.sluice.bench.overload;

import java.util.Locale;
import java.util.Random;

/** One run, against an upstream of its own. */
record Trial(int millis, int workers, int replicas, Load load, Protection protection) {

    /** Requests in a second. */
    double capacity() {
        return workers * 1000.0 / millis;
    }

    /** What it asks of the processors, in shed requests a second. One that is served costs about three. */
    double weight() {
        return capacity() * load.peak * (load.isHarmless() ? 3 : 1);
    }

    /** The name by which a pattern picks it, and the start of its paths. */
    String name() {
        return "%dms-%d-%s-%s".formatted(millis, replicas, load, protection).toLowerCase(Locale.ROOT);
    }

    /** A worker's time for one request, in nanoseconds: around the mean, with a standard deviation of 30%. */
    long work(Random random) {
        double ms = load == Load.MIXED
                ? (random.nextDouble() < (millis - 5) / 1995.0 ? 2000 : 5)
                : millis * Math.exp(0.3 * random.nextGaussian() - 0.045);
        return (long) (ms * 1e6);
    }
}
