package dev.sluice.internal.limiter;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

class CallDeadlineTest {

    @Test
    void aPauseOfTheReplyThreadCountsAsOneStep() throws InterruptedException {
        Scheduler thread = Schedulers.fromExecutorService(Executors.newSingleThreadScheduledExecutor());
        CompletableFuture<Void> pause = new CompletableFuture<>();
        thread.schedule(pause::join);
        CallDeadline silence = new CallDeadline(Duration.ofMillis(100));
        Disposable counting = silence.count(thread).subscribe();
        CompletableFuture<Long> whenTheReplyIsRead = Mono.delay(Duration.ofMillis(10), thread)
                .map(tick -> silence.nanos())
                .toFuture();

        Thread.sleep(300);
        pause.complete(null);

        assertThat(whenTheReplyIsRead.join()).isEqualTo(TimeUnit.MILLISECONDS.toNanos(4));
        counting.dispose();
        thread.dispose();
    }
}
