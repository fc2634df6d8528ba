package dev.sluice.bench.overload;

import java.time.Duration;

/** What the upstream is offered. A trial begins with ten seconds that are not measured. */
enum Load {
    THREEFOLD("3 times", 3),
    TENFOLD("10 times", 10),
    HALVING("3 times; half the workers for 30 s", 3),
    STEADY("70% from a cold start", 0.7),
    TRIPLING("25%, then 75%", 0.75),
    MIXED("70%, of 5 ms and 2 s requests", 0.7),
    STREAMS("70%, each a stream of 5 s", 0.7);

    static final int LEAD_IN = 10;
    static final int END = 70;
    static final int HALVED_FROM = 20;
    static final int HALVED_UNTIL = 50;

    final String title;

    /** As a multiple of the capacity. */
    final double peak;

    Load(String title, double peak) {
        this.title = title;
        this.peak = peak;
    }

    boolean isHarmless() {
        return peak < 1;
    }

    double at(double second) {
        if (this == TRIPLING) {
            return second < END / 2.0 ? peak / 3 : peak;
        }
        return second < LEAD_IN ? 0.7 : peak;
    }

    Duration patience() {
        return Duration.ofSeconds(this == MIXED || this == STREAMS ? 10 : 1);
    }
}
