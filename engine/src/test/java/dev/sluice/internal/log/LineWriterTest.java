package dev.sluice.internal.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.time.BackgroundScheduler;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LineWriterTest {
    @AutoClose
    private final BackgroundScheduler scheduler = new BackgroundScheduler();

    private final MeterRegistry meters = new SimpleMeterRegistry();

    @BeforeEach
    void start() {
        scheduler.start();
    }

    @Test
    void aStuckTargetCostsLinesAndHoldsUpNobody() {
        Semaphore unstuck = new Semaphore(0);
        AtomicLong written = new AtomicLong();
        String line = "x".repeat(1000);
        try (LineWriter writer = new LineWriter(
                        lines -> {
                            unstuck.acquireUninterruptibly();
                            written.addAndGet(lines.length / 1001);
                        },
                        meters)
                .start(scheduler)) {
            IntStream.range(0, 10_000).forEach(i -> writer.offer(line));
            unstuck.release(100);
        }

        assertThat(written).hasValue(8000);
        assertThat(meters.counter("sluice.access.log.dropped").count()).isEqualTo(2000);
    }

    @Test
    void aRotatedFileIsBegunAgain(@TempDir Path directory) throws IOException {
        Path file = directory.resolve("access.log");
        try (LineWriter writer = new LineWriter(LineWriter.Target.file(file), meters).start(scheduler)) {
            writer.offer("first");
            await().until(() -> Files.exists(file));
            Files.move(file, directory.resolve("access.log.1"));
            writer.offer("second");
        }

        assertThat(file).hasContent("second");
    }
}
