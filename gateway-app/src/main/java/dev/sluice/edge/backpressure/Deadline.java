package dev.sluice.edge.backpressure;

import io.netty.channel.Channel;
import io.netty.util.concurrent.ScheduledFuture;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A time at which something happens, on one event loop. It is set and cleared several times for each request, so that
 * only notes the time: the one timer is left running, and starts again if it wakes too early.
 */
public final class Deadline {

    private final Channel channel;
    private final Runnable action;
    private boolean isSet;
    private long due;
    private @Nullable ScheduledFuture<?> timer;
    private long timerDue;

    @SuppressWarnings("FutureReturnValueIgnored")
    public Deadline(Channel channel, Runnable action) {
        this.channel = channel;
        this.action = action;
        channel.closeFuture().addListener(closed -> stopTimer());
    }

    public void set(Duration fromNow) {
        isSet = true;
        due = now() + fromNow.toNanos();
        if (timer == null || due - timerDue < 0) {
            startTimer();
        }
    }

    public void clear() {
        isSet = false;
    }

    private void startTimer() {
        stopTimer();
        timerDue = due;
        timer = channel.isOpen() ? channel.eventLoop().schedule(this::wake, due - now(), TimeUnit.NANOSECONDS) : null;
    }

    private void stopTimer() {
        if (timer != null) {
            timer.cancel(false);
        }
    }

    private void wake() {
        timer = null;
        if (isSet && due - now() > 0) {
            startTimer();
        } else if (isSet) {
            isSet = false;
            action.run();
        }
    }

    private long now() {
        return channel.eventLoop().ticker().nanoTime();
    }
}
