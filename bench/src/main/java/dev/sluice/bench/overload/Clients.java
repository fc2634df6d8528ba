package dev.sluice.bench.overload;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpVersion;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;

/**
 * Open-loop load: requests arrive at random times, whatever has become of the earlier ones. It uses Netty itself, on one
 * thread, to leave the processors to the gateways.
 */
final class Clients {

    /** One request. Its status is 0 if its client gave up, and its times count from when it was due. */
    record Call(Tenant tenant, double second, int status, double millis) {

        boolean isServed() {
            return status == 200;
        }

        boolean isTurnedAway() {
            return status == 429 || status == 503;
        }
    }

    private final EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    private final Map<URI, Deque<Connection>> idle = new HashMap<>();
    private final List<Call> calls = new ArrayList<>();

    private Clients() {}

    /** Offers a trial's load for so many seconds, spread over the URLs, and waits for the last client. */
    static List<Call> offer(Trial trial, WorkerPool upstream, List<URI> urls, int seconds) throws InterruptedException {
        Clients clients = new Clients();
        Random random = new Random(1);
        long start = System.nanoTime();
        double second = 0;
        while (second < seconds) {
            double arrival = second;
            long due = start + (long) (second * 1e9);
            Tenant tenant = Tenant.pick(trial.load().at(second), random);
            URI url = urls.get(random.nextInt(urls.size()));
            LockSupport.parkNanos(due - System.nanoTime());
            upstream.adjust(second);
            clients.loop.execute(() -> clients.connectionTo(url)
                    .send(
                            tenant,
                            trial.load().patience().minusNanos(System.nanoTime() - due),
                            status -> clients.calls.add(
                                    new Call(tenant, arrival, status, (System.nanoTime() - due) / 1e6))));
            second += random.nextExponential() / trial.capacity() / trial.load().at(second);
        }
        Thread.sleep(trial.load().patience().plusSeconds(1).toMillis());
        clients.loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).sync();
        return clients.calls;
    }

    private Connection connectionTo(URI url) {
        Deque<Connection> pool = idle.computeIfAbsent(url, unused -> new ArrayDeque<>());
        Connection known = pool.pollLast();
        return known != null ? known : new Connection(url, pool);
    }

    /** A connection, which a client closes when it gives up. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private final class Connection extends SimpleChannelInboundHandler<FullHttpResponse> {

        private final URI url;
        private final Deque<Connection> pool;
        private final ChannelFuture connected;
        private IntConsumer ending = status -> {};

        Connection(URI url, Deque<Connection> pool) {
            this.url = url;
            this.pool = pool;
            this.connected = new Bootstrap()
                    .group(loop)
                    .channel(NioSocketChannel.class)
                    .handler(new ChannelInitializer<>() {
                        @Override
                        protected void initChannel(Channel channel) {
                            channel.pipeline()
                                    .addLast(new HttpClientCodec(), new HttpObjectAggregator(4096), Connection.this);
                        }
                    })
                    .connect(url.getHost(), url.getPort());
        }

        void send(Tenant tenant, Duration patience, IntConsumer whenOver) {
            Future<?> givingUp = loop.schedule(
                    () -> {
                        whenOver.accept(0);
                        ending = status -> {};
                        connected.channel().close();
                    },
                    patience.toNanos(),
                    TimeUnit.NANOSECONDS);
            ending = status -> {
                givingUp.cancel(false);
                whenOver.accept(status);
                pool.addLast(this);
            };
            FullHttpRequest request = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, url.getPath());
            request.headers().set("Host", url.getAuthority()).set("X-API-Key", tenant.name());
            connected.addListener(done -> connected.channel().writeAndFlush(request));
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, FullHttpResponse response) {
            ending.accept(response.status().code());
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
            // Its client gives up in time.
            context.close();
        }
    }
}
