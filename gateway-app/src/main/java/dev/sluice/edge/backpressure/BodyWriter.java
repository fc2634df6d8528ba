package dev.sluice.edge.backpressure;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.Operators;
import reactor.netty.NettyOutbound;
import reactor.util.context.Context;

/**
 * Writes a body to a connection. One that is all there at once leaves in one write with its head; any other is flushed
 * whenever the event loop has read what is ready.
 *
 * <p>It asks for everything, and leaves it to {@link Backpressure} to stop the reading. Reactor Netty's own way, by
 * demand, queues over a megabyte for each slow peer.
 */
@SuppressWarnings("FutureReturnValueIgnored")
public final class BodyWriter implements CoreSubscriber<DataBuffer> {

    private static final int MAX_SINGLE_WRITE = 64 * 1024;

    private final NettyOutbound out;
    private final Channel channel;
    private final BooleanSupplier hasTrailers;
    private final MonoSink<Void> done;

    /** The steps that are running or waiting for the event loop. */
    private final AtomicInteger steps = new AtomicInteger();

    /** The parts that wait for the head; null once that has been written. */
    private @Nullable List<ByteBuf> held = new ArrayList<>(2);

    private Subscription source = Operators.emptySubscription();
    private int unflushed;
    private boolean flushIsDue;
    private boolean over;

    private BodyWriter(NettyOutbound out, Channel channel, BooleanSupplier hasTrailers, MonoSink<Void> done) {
        this.out = out;
        this.channel = channel;
        this.hasTrailers = hasTrailers;
        this.done = done;
    }

    /** An empty buffer sends the head, unless the body ends right behind it. */
    public static Mono<Void> send(
            Publisher<? extends DataBuffer> body, NettyOutbound out, Channel channel, BooleanSupplier hasTrailers) {
        return Mono.create(done -> {
            body.subscribe(new BodyWriter(out, channel, hasTrailers, done));
        });
    }

    @Override
    public Context currentContext() {
        return Context.of(done.contextView());
    }

    @Override
    public void onSubscribe(Subscription subscription) {
        source = subscription;
        done.onCancel(() -> {
            subscription.cancel();
            inOrder(this::abandon);
        });
        subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(DataBuffer buffer) {
        inOrder(() -> write(NettyDataBufferFactory.toByteBuf(buffer)));
    }

    @Override
    public void onComplete() {
        inOrder(this::complete);
    }

    /** Ends the write. Unless it is cancelled, Reactor Netty reports the error a second time, and Reactor logs that. */
    @Override
    public void onError(Throwable error) {
        source.cancel();
        inOrder(() -> {
            if (!over) {
                flushIfDue();
                over = true;
                done.error(error);
            }
        });
    }

    private void abandon() {
        over = true;
        flushIsDue = false;
        if (held != null) {
            held.forEach(ByteBuf::release);
            held = null;
        }
    }

    /**
     * Runs a step on the event loop, in its turn. A filter may move a body to another thread and back, and a
     * write may make the source deliver more. Neither may overtake an earlier step.
     */
    private void inOrder(Runnable step) {
        if (steps.getAndIncrement() == 0 && channel.eventLoop().inEventLoop()) {
            run(step);
        } else {
            channel.eventLoop().execute(() -> run(step));
        }
    }

    private void run(Runnable step) {
        try {
            step.run();
        } finally {
            steps.decrementAndGet();
        }
    }

    private void write(ByteBuf bytes) {
        if (over) {
            bytes.release();
            return;
        }
        unflushed += bytes.readableBytes();
        if (!bytes.isReadable()) {
            bytes.release();
        } else if (held != null) {
            held.add(bytes);
        } else {
            channel.write(bytes);
        }
        if (unflushed >= (held != null ? MAX_SINGLE_WRITE : Backpressure.MAX_READ)) {
            flush();
        } else if (!flushIsDue) {
            flushIsDue = true;
            channel.eventLoop().execute(() -> inOrder(this::flushIfDue));
        }
    }

    private void flushIfDue() {
        if (flushIsDue) {
            flush();
        }
    }

    private void flush() {
        List<ByteBuf> first = held;
        held = null;
        unflushed = 0;
        flushIsDue = false;
        if (first != null) {
            out.then().subscribe(null, done::error);
            first.forEach(channel::write);
        }
        channel.flush();
    }

    private void complete() {
        if (over) {
            return;
        }
        over = true;
        if (held != null && !hasTrailers.getAsBoolean()) {
            ByteBuf whole = held.size() == 1
                    ? held.get(0)
                    : Unpooled.wrappedBuffer(Math.max(2, held.size()), held.toArray(ByteBuf[]::new));
            held = null;
            flushIsDue = false;
            out.sendObject(whole).then().subscribe(null, done::error, done::success);
            return;
        }
        if (held != null) {
            flush();
        }
        done.success();
    }
}
