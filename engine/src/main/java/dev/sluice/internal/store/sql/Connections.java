package dev.sluice.internal.store.sql;

import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.r2dbc.spi.Connection;
import io.r2dbc.spi.ConnectionFactories;
import io.r2dbc.spi.ConnectionFactory;
import io.r2dbc.spi.ConnectionFactoryOptions;
import io.r2dbc.spi.Option;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;
import reactor.netty.resources.LoopResources;

/**
 * A few connections, all used on one thread, so that the drivers' locks are never waited for. Unlike a pool, it never
 * reuses one whose work failed or was given up: closing it is the only rollback that works on a database that does not
 * answer.
 */
final class Connections implements AutoCloseable {
    private static final int MAX_IN_USE = 16;
    private static final Duration TO_CONNECT = Duration.ofSeconds(5);

    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(3);

    private record Idle(Connection connection, long since) {}

    private final EventLoopGroup thread =
            new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory("sluice-sql", true), NioIoHandler.newFactory());
    private final Scheduler scheduler = Schedulers.fromExecutorService(thread);
    private final ConnectionFactory factory;
    private final List<String> session;
    private final Deque<Idle> idle = new ConcurrentLinkedDeque<>();
    private final Semaphore inUse = new Semaphore(MAX_IN_USE);
    private final Semaphore connecting = new Semaphore(MAX_IN_USE);

    /**
     * The database ends a session that is idle for {@code patience}, so that a gateway which freezes does not keep its
     * locks.
     */
    Connections(ConnectionFactoryOptions options, Duration patience) {
        this.session = List.of(
                "SET SESSION wait_timeout = %1$s, innodb_lock_wait_timeout = %1$s".formatted(patience.toSeconds()),
                "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
        LoopResources loop = useNative -> thread;
        ConnectionFactory found = ConnectionFactories.find(
                options.mutate().option(Option.valueOf("loopResources"), loop).build());
        if (found == null) {
            throw new IllegalArgumentException(SqlSettings.PREFIX + ".url: add the R2DBC driver for "
                    + options.getValue(ConnectionFactoryOptions.DRIVER));
        }
        this.factory = found;
    }

    Scheduler thread() {
        return scheduler;
    }

    <T> Mono<T> use(Function<Connection, Mono<T>> work) {
        return within(
                        inUse,
                        Mono.usingWhen(
                                Mono.fromSupplier(this::takeIdle).switchIfEmpty(connect()),
                                work,
                                connection -> Mono.fromRunnable(() -> keep(connection)),
                                (connection, error) -> Mono.fromRunnable(() -> discard(connection)),
                                connection -> Mono.fromRunnable(() -> discard(connection))))
                .subscribeOn(scheduler);
    }

    /** Opens a connection. An attempt goes on if its caller gives up, or a slow handshake would never succeed. */
    private Mono<Connection> connect() {
        Mono<Connection> attempt = within(
                connecting,
                Mono.defer(() -> Mono.<Connection>from(factory.create()))
                        .subscribeOn(Schedulers.boundedElastic())
                        .publishOn(scheduler)
                        .delayUntil(connection -> Flux.fromIterable(session)
                                .concatMap(sql -> Sql.update(connection, sql, List.of()))
                                .doOnError(error -> discard(connection)))
                        .timeout(TO_CONNECT));
        return Mono.create(sink -> {
            AtomicBoolean wanted = new AtomicBoolean(true);
            sink.onCancel(() -> wanted.set(false));
            attempt.subscribe(
                    connection -> {
                        if (wanted.get()) {
                            sink.success(connection);
                        } else {
                            keep(connection);
                        }
                    },
                    error -> {
                        if (wanted.get()) {
                            sink.error(error);
                        }
                    });
        });
    }

    private @Nullable Connection takeIdle() {
        for (Idle oldest;
                (oldest = idle.peekLast()) != null && System.nanoTime() - oldest.since() > IDLE_TIMEOUT.toNanos(); ) {
            if (idle.removeLastOccurrence(oldest)) {
                discard(oldest.connection());
            }
        }
        Idle latest = idle.pollFirst();
        return latest == null ? null : latest.connection();
    }

    private void keep(Connection connection) {
        idle.addFirst(new Idle(connection, System.nanoTime()));
    }

    private void discard(Connection connection) {
        Mono.defer(() -> Mono.from(connection.close()))
                .subscribeOn(scheduler)
                .onErrorComplete()
                .subscribe();
    }

    private static <T> Mono<T> within(Semaphore places, Mono<T> work) {
        return Mono.defer(() -> places.tryAcquire()
                ? work.doFinally(signal -> places.release())
                : Mono.error(new StoreException(Reason.SLOW, "every connection is busy", false)));
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public void close() {
        idle.forEach(one -> discard(one.connection()));
        thread.shutdownGracefully(100, 2000, TimeUnit.MILLISECONDS);
    }
}
