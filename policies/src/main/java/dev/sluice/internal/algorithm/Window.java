package dev.sluice.internal.algorithm;

/**
 * One fixed window. It runs to its end whatever happens to the alignment, and the next has the next number. So a change of
 * zone or billing day neither adds a window nor drops one.
 */
record Window(long number, long start, long end) {

    static Window at(long time, Period period) {
        long number = period.windowAt(time);
        return new Window(number, period.startOf(number), period.startOf(number + 1));
    }

    /** The window that a stored end stands for, if nothing else is stored of it. */
    static Window endingAt(long end, Period period) {
        Period utc = period.alignedTo(Alignment.UTC);
        long number = utc.windowAt(end) - 1;
        return new Window(number, period.calendarMonth() ? utc.startOf(number) : end - period.micros(), end);
    }

    /** The window at a time after this one's end. */
    Window next(long time, Period period) {
        return period.windowAt(time) > number + 1
                ? at(time, period)
                : new Window(number + 1, /* start= */ end, /* end= */ period.startOf(number + 2));
    }
}
