package dev.sluice.store.redis;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.MaintNotificationsConfig;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisReadOnlyException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.reactive.RedisReactiveCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * One connection to Redis, replaced whenever it cannot be trusted.
 *
 * <p>Lettuce's own reconnection is off. It would send again a script that may have run, queue commands without bound
 * while Redis is away, and keep a connection that has gone silent.
 */
final class RedisLink implements AutoCloseable {

    private final RedisURI uri;
    private final RedisClient client;
    private @Nullable CompletableFuture<StatefulRedisConnection<byte[], byte[]>> current;

    RedisLink(RedisSettings settings) {
        this.uri = settings.uri();
        this.client = RedisClient.create();
        client.setOptions(ClientOptions.builder()
                .autoReconnect(false)
                .timeoutOptions(TimeoutOptions.create())
                .maintNotificationsConfig(MaintNotificationsConfig.disabled())
                .socketOptions(SocketOptions.builder()
                        .connectTimeout(settings.connectTimeout())
                        .build())
                .build());
    }

    /** Cancelling a command gives up on its connection; cancelling the wait for a connection lets that attempt go on. */
    <T> Mono<T> run(Function<RedisReactiveCommands<byte[], byte[]>, Mono<T>> command) {
        return Mono.defer(() -> {
            CompletableFuture<StatefulRedisConnection<byte[], byte[]>> attempt = connection();
            return Mono.fromFuture(attempt, true)
                    .flatMap(connection -> command.apply(
                                    connection.commands(RedisReactiveCommands.<byte[], byte[]>factory()))
                            .doOnCancel(() -> discard(attempt))
                            // After a failover the same address may lead to the new primary.
                            .doOnError(RedisReadOnlyException.class, e -> discard(attempt)));
        });
    }

    private synchronized CompletableFuture<StatefulRedisConnection<byte[], byte[]>> connection() {
        if (current != null
                && current.isDone()
                && (current.isCompletedExceptionally() || !current.join().isOpen())) {
            discard(current);
        }
        if (current == null) {
            current = Mono.fromCompletionStage(() -> client.connectAsync(ByteArrayCodec.INSTANCE, uri))
                    .subscribeOn(Schedulers.boundedElastic())
                    .toFuture();
        }
        return current;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nothing depends on how closing a bad connection ends.
    private synchronized void discard(CompletableFuture<StatefulRedisConnection<byte[], byte[]>> attempt) {
        if (attempt == current) {
            current = null;
            attempt.thenAccept(StatefulRedisConnection::closeAsync);
        }
    }

    @Override
    public void close() {
        client.shutdown(Duration.ZERO, Duration.ofSeconds(2));
    }

    @Override
    public String toString() {
        return uri.getHost() + ":" + uri.getPort();
    }
}
