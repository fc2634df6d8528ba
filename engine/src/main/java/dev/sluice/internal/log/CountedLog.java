package dev.sluice.internal.log;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.scheduler.Scheduler;

/** Logs what a flood can repeat: the first time at once, and then one line in ten seconds with the count. */
public final class CountedLog {

    private static final Logger log = LoggerFactory.getLogger(CountedLog.class);
    private static final int SECONDS = 10;

    private final Map<String, Long> repeats = new ConcurrentHashMap<>();
    private final Scheduler timer;

    public CountedLog(Scheduler timer) {
        this.timer = timer;
    }

    /**
     * Logs or counts a warning. The message has to be free of clients' text, which also keeps the number of different
     * ones small.
     */
    public void warn(String message) {
        if (repeats.compute(message, (same, count) -> count == null ? 0 : count + 1) == 0) {
            log.warn(message);
            summariseLater(message);
        }
    }

    private void summariseLater(String message) {
        timer.schedule(() -> summarise(message), SECONDS, TimeUnit.SECONDS);
    }

    private void summarise(String message) {
        if (!repeats.remove(message, 0L)) {
            log.warn("{} ({} more in {} s)", message, repeats.put(message, 0L), SECONDS);
            summariseLater(message);
        }
    }
}
