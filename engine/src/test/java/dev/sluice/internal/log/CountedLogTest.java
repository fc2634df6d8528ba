package dev.sluice.internal.log;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;
import reactor.test.scheduler.VirtualTimeScheduler;

class CountedLogTest {

    @Test
    void repeatsAreCountedAndAQuietSpellStartsAfresh() {
        ListAppender<ILoggingEvent> lines = new ListAppender<>();
        lines.start();
        ((ch.qos.logback.classic.Logger) LoggerFactory.getLogger(CountedLog.class)).addAppender(lines);
        VirtualTimeScheduler time = VirtualTimeScheduler.create();
        CountedLog log = new CountedLog(time);

        Stream.of("a", "a", "b", "a").forEach(log::warn);
        time.advanceTimeBy(Duration.ofSeconds(10));
        log.warn("a");
        time.advanceTimeBy(Duration.ofSeconds(20));
        log.warn("a");

        assertThat(lines.list)
                .map(ILoggingEvent::getFormattedMessage)
                .filteredOn(line -> line.matches("[ab]( .*)?"))
                .containsExactly("a", "b", "a (2 more in 10 s)", "a (1 more in 10 s)", "a");
    }
}
