package dev.sluice.internal.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.time.BackgroundScheduler;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;

/** Writes lines in the background. When it cannot keep up, lines are dropped and counted: no request waits. */
public final class LineWriter implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(LineWriter.class);
    private static final int MAX_CHARACTERS_WAITING = 8_000_000;
    private static final Duration WRITE_INTERVAL = Duration.ofMillis(100);
    private static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(3);

    /** Where whole lines go. */
    @FunctionalInterface
    public interface Target {
        void write(byte[] lines) throws IOException;

        /** A file. It is opened for each write, so that rotating it needs no signal. */
        static Target file(Path path) {
            return lines -> Files.write(path, lines, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        }
    }

    private final Target target;
    private final Counter dropped;
    private final Queue<String> waiting = new ConcurrentLinkedQueue<>();
    private final AtomicInteger characters = new AtomicInteger();
    private boolean failing;

    public LineWriter(Target target, MeterRegistry meters) {
        this.target = target;
        this.dropped = meters.counter("sluice.access.log.dropped");
    }

    public LineWriter start(BackgroundScheduler scheduler) {
        scheduler.repeat("access log", WRITE_INTERVAL, this::write);
        return this;
    }

    public void offer(String line) {
        if (characters.addAndGet(line.length()) <= MAX_CHARACTERS_WAITING) {
            waiting.add(line);
        } else {
            characters.addAndGet(-line.length());
            dropped.increment();
        }
    }

    private void write() {
        List<String> lines =
                Stream.generate(waiting::poll).takeWhile(Objects::nonNull).toList();
        if (lines.isEmpty()) {
            return;
        }
        try {
            target.write(lines.stream().collect(joining("\n", "", "\n")).getBytes(UTF_8));
            failing = false;
        } catch (IOException e) {
            dropped.increment(lines.size());
            if (!failing) {
                log.warn("The access log cannot be written, and loses lines until it can: {}", e.toString());
            }
            failing = true;
        } finally {
            characters.addAndGet(-lines.stream().mapToInt(String::length).sum());
        }
    }

    @Override
    public void close() {
        Boolean drained = Flux.interval(Duration.ZERO, WRITE_INTERVAL.dividedBy(10))
                .onBackpressureDrop()
                .take(DRAIN_TIMEOUT)
                .any(tick -> characters.get() == 0)
                .block();
        if (!requireNonNull(drained)) {
            log.warn("Stopping before the access log's last lines are written");
        }
    }
}
