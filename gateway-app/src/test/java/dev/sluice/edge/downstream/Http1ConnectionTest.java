package dev.sluice.edge.downstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.edge.backpressure.SlowPeer;
import dev.sluice.internal.request.UncountableRequestException;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import org.junit.jupiter.api.Test;

@SuppressWarnings("FutureReturnValueIgnored")
class Http1ConnectionTest {

    private static final String GET = "GET / HTTP/1.1\nHost: x\n\n";

    private final EmbeddedConnection connection = EmbeddedConnection.http1();

    @Test
    void aSilentConnectionIsClosedWithoutAWord() {
        assertThat(connection.isOpenAfter(29_999)).isTrue();
        assertThat(connection.isOpenAfter(1)).isFalse();
        assertThat(connection.output()).isEmpty();
        assertThat(connection.edge.connections().members()).isEmpty();
    }

    @Test
    void halfAHeaderHoldsBudgetUntilItIsRefused() {
        connection.send("GET / HTTP/1.1\nCookie: " + "c".repeat(5000));
        assertThat(connection.edge.buffers().budget().used()).isPositive();

        assertThat(connection.isOpenAfter(30_000)).isFalse();

        assertThat(connection.output()).startsWith("HTTP/1.1 408").contains("date: ");
        assertThat(connection.edge.buffers().budget().used()).isZero();
    }

    @Test
    void theIdleTimeStartsWithTheResponse() {
        connection.send(GET);
        assertThat(connection.isOpenAfter(9_000_000)).isTrue();

        connection.respond(HttpResponseStatus.OK);

        assertThat(connection.isOpenAfter(649_999)).isTrue();
        assertThat(connection.isOpenAfter(1)).isFalse();
    }

    @Test
    void aRequestThatIsAnsweredWhileItIsDecodedLeavesTheConnectionIdle() {
        connection.application = message -> {
            if (message instanceof HttpRequest) {
                connection.respond(HttpResponseStatus.OK);
            }
        };

        connection.send(GET + GET);

        assertThat(connection.output().split("HTTP/1.1 200", -1)).hasSize(3);
        assertThat(connection.isOpenAfter(649_999)).isTrue();
        assertThat(connection.isOpenAfter(1)).isFalse();
    }

    @Test
    void aConnectionThatIsClosedWhileARequestIsDecodedKeepsNothing() {
        connection.application = message -> connection.channel.close();

        connection.send(GET + "GET /" + "a".repeat(2000));

        assertThat(connection.handler.isBusy()).isFalse();
        assertThat(connection.edge.connections().members()).isEmpty();
        assertThat(connection.edge.buffers().budget().used()).isZero();
    }

    @Test
    void aBodyThatStopsFailsItsRequestUnlessTheGatewayPausedIt() {
        connection.send("POST / HTTP/1.1\nHost: x\nContent-Length: 9\n\nhalf");
        connection.channel.config().setAutoRead(false);
        connection.isOpenAfter(60_000);
        assertThat(connection.received).noneMatch(Throwable.class::isInstance);

        connection.channel.config().setAutoRead(true);
        connection.isOpenAfter(60_000);

        assertThat(connection.received).last().isInstanceOf(UncountableRequestException.class);
    }

    @Test
    void aClientThatDoesNotReadIsClosed() {
        connection.channel.pipeline().addFirst(new SlowPeer());
        connection.send(GET);
        connection.respond(HttpResponseStatus.OK);

        assertThat(connection.isOpenAfter(59_999)).isTrue();
        assertThat(connection.isOpenAfter(1)).isFalse();
    }

    @Test
    void nothingIsReadAfterARequestThatAsksToClose() {
        connection.send("GET / HTTP/1.1\nHost: x\nConnection: close\n\n" + GET);
        connection.respond(HttpResponseStatus.OK);

        assertThat(connection.received)
                .filteredOn(HttpRequest.class::isInstance)
                .hasSize(1);
        assertThat(connection.output()).contains("connection: close");
    }

    @Test
    void atShutdownAnIdleConnectionHasTimeForOneMoreRequest() {
        connection.drain();
        assertThat(connection.isOpenAfter(1999)).isTrue();

        connection.send(GET);
        assertThat(connection.isOpenAfter(100_000)).isTrue();
        connection.respond(HttpResponseStatus.OK);

        assertThat(connection.output()).contains("connection: close");
        assertThat(connection.isOpenAfter(2000)).isFalse();
    }

    @Test
    void atShutdownTheEndOfAResponseMayTakeItsTime() {
        SlowPeer client = new SlowPeer();
        connection.channel.pipeline().addFirst(client);
        connection.send(GET);
        connection.respond(HttpResponseStatus.OK);

        connection.drain();

        assertThat(connection.isOpenAfter(50_000)).isTrue();
        client.take();
        assertThat(connection.isOpenAfter(2000)).isFalse();
    }

    @Test
    void aRequestThatIsCutOffIsNotInvitedToRetry() {
        connection.send(GET);

        connection.handler.cutOff();

        assertThat(connection.output()).startsWith("HTTP/1.1 502").doesNotContainIgnoringCase("retry-after");
        assertThat(connection.channel.isOpen()).isFalse();
    }

    @Test
    void aConnectionThatHasBecomeBusyIsNotEvicted() {
        connection.send(GET);
        connection.handler.evict();
        assertThat(connection.isOpenAfter(0)).isTrue();

        connection.respond(HttpResponseStatus.OK);
        connection.handler.evict();

        assertThat(connection.isOpenAfter(0)).isFalse();
    }
}
