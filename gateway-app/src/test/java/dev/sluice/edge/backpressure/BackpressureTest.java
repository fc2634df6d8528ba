package dev.sluice.edge.backpressure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.log.CountedLog;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import reactor.core.scheduler.Schedulers;

@SuppressWarnings("FutureReturnValueIgnored")
class BackpressureTest implements Backpressure.Listener {

    private final BufferBudget budget = new BufferBudget(1 << 20, new CountedLog(Schedulers.parallel()));
    private final Backpressure backpressure = new Backpressure(budget.reservation(() -> "owner"), this);
    private final SlowPeer peer = new SlowPeer();
    private final EmbeddedChannel sink = new EmbeddedChannel(peer, backpressure);
    private final List<String> events = new ArrayList<>();
    private Runnable onResume = () -> {};

    private final EmbeddedChannel source = new EmbeddedChannel(new ChannelOutboundHandlerAdapter() {
        @Override
        public void read(ChannelHandlerContext context) {
            if (onResume != null) {
                onResume.run();
            }
        }
    });

    @BeforeEach
    void connect() {
        backpressure.setSource(() -> source);
    }

    @Test
    void theSourceIsPausedAndTheBudgetChargedUntilThePeerHasTakenAll() {
        write(20_000);
        assertThat(source.config().isAutoRead()).isFalse();
        assertThat(budget.used()).isPositive();

        take();

        assertThat(source.config().isAutoRead()).isTrue();
        assertThat(budget.used()).isZero();
        assertThat(events).containsExactly("stalled", "drained");
    }

    @Test
    void aSmallWritePausesNothing() {
        write(100);

        assertThat(source.config().isAutoRead()).isTrue();
        assertThat(budget.used()).isZero();
    }

    @Test
    void aSourceThatDeliversAsItIsResumedIsPausedAndResumedAgain() {
        AtomicInteger parts = new AtomicInteger(5);
        onResume = () -> {
            if (parts.getAndDecrement() > 0) {
                write(20_000);
            }
        };
        write(20_000);

        for (int i = 0; i < 6; i++) {
            assertThat(source.config().isAutoRead()).isFalse();
            take();
        }

        assertThat(source.config().isAutoRead()).isTrue();
        assertThat(parts).hasValue(-1);
    }

    @Test
    void aSourceThatIsLetGoReadsAgainEvenIfItDeliversMeanwhile() {
        write(20_000);
        onResume = () -> write(20_000);

        backpressure.setSource(null);

        assertThat(source.config().isAutoRead()).isTrue();
    }

    @Test
    void aSourceThatItsOwnerPausedIsNotResumed() {
        source.config().setAutoRead(false);
        write(20_000);

        take();

        assertThat(source.config().isAutoRead()).isFalse();
    }

    @Test
    void moreThanTheOwnersShareIsReportedAndClosingFreesTheRest() {
        write(400_000);
        write(400_000);
        assertThat(events).containsExactly("stalled", "out of room");

        sink.close();

        assertThat(budget.used()).isZero();
    }

    private void write(int bytes) {
        sink.writeAndFlush(Unpooled.wrappedBuffer(new byte[bytes]));
    }

    private void take() {
        peer.take();
        sink.runPendingTasks();
    }

    @Override
    public void stalled() {
        events.add("stalled");
    }

    @Override
    public void drained() {
        events.add("drained");
    }

    @Override
    public void budgetExceeded(BufferBudget.Reservation reservation) {
        events.add("out of room");
    }
}
