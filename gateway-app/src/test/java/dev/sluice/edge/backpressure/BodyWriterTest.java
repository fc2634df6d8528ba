package dev.sluice.edge.backpressure;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.reactivestreams.Subscriber;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Operators;
import reactor.netty.NettyOutbound;

class BodyWriterTest {

    private final EmbeddedChannel channel = new EmbeddedChannel();
    private final List<String> sent = new ArrayList<>();
    private final NettyDataBufferFactory buffers = new NettyDataBufferFactory(UnpooledByteBufAllocator.DEFAULT);
    private Runnable onHead = () -> {};
    private Subscriber<? super DataBuffer> writer;
    private boolean hasTrailers;

    /** Writes the head when it is first subscribed to, as Reactor Netty does. */
    private final NettyOutbound out = (NettyOutbound) Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {NettyOutbound.class}, (self, method, arguments) -> {
                if (method.getName().equals("sendObject")) {
                    sent.add("whole " + text((ByteBuf) arguments[0]));
                    return self;
                }
                return Mono.fromRunnable(() -> {
                    if (sent.isEmpty()) {
                        sent.add("head");
                        onHead.run();
                    }
                });
            });

    private final CompletableFuture<Void> done = BodyWriter.send(
                    (Subscriber<? super DataBuffer> subscriber) -> {
                        writer = subscriber;
                        subscriber.onSubscribe(Operators.emptySubscription());
                    },
                    out,
                    channel,
                    () -> hasTrailers)
            .toFuture();

    @Test
    void aBodyThatIsAllThereLeavesInOneWrite() {
        deliver("");
        deliver("a");
        deliver("b");
        writer.onComplete();

        assertThat(sent()).containsExactly("whole ab");
        assertThat(done).isCompleted();
    }

    @Test
    void anEmptyBufferSendsTheHead() {
        deliver("");

        assertThat(sent()).containsExactly("head");
        assertThat(done).isNotDone();
    }

    @Test
    void aBodyWithTrailersIsStreamed() {
        hasTrailers = true;
        deliver("a");
        writer.onComplete();

        assertThat(sent()).containsExactly("head", "a");
    }

    @Test
    void whatArrivesWhileTheHeadIsWrittenDoesNotOvertake() {
        onHead = () -> {
            deliver("b");
            writer.onComplete();
        };
        deliver("a");

        assertThat(sent()).containsExactly("head", "a", "b");
        assertThat(done).isCompleted();
    }

    @Test
    void whatCameBeforeAnErrorIsSent() {
        deliver("a");
        writer.onError(new IOException());

        assertThat(sent()).containsExactly("head", "a");
        assertThat(done).isCompletedExceptionally();
    }

    @Test
    void aCancelledBodyIsReleased() {
        ByteBuf held = deliver("a");
        done.cancel(false);
        ByteBuf late = deliver("b");

        assertThat(sent()).isEmpty();
        assertThat(List.of(held.refCnt(), late.refCnt())).containsOnly(0);
    }

    private ByteBuf deliver(String text) {
        ByteBuf bytes = Unpooled.copiedBuffer(text, UTF_8);
        writer.onNext(buffers.wrap(bytes));
        return bytes;
    }

    private List<String> sent() {
        channel.runPendingTasks();
        channel.flushOutbound();
        channel.outboundMessages().forEach(bytes -> sent.add(text((ByteBuf) bytes)));
        return sent;
    }

    private static String text(ByteBuf bytes) {
        return bytes.toString(UTF_8);
    }
}
