package dev.sluice.internal.store.redis;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.reactive.RedisReactiveCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** One connection to one Redis, made when it is needed and replaced whenever it cannot be trusted. */
final class RedisLink implements AutoCloseable {

    /** The error codes with which Redis has refused before writing anything. */
    private static final Map<String, Reason> ERROR_CODES = Map.of(
            "NOAUTH", Reason.AUTH,
            "WRONGPASS", Reason.AUTH,
            "NOPERM", Reason.AUTH,
            "READONLY", Reason.READ_ONLY,
            "OOM", Reason.OUT_OF_MEMORY,
            "LOADING", Reason.LOADING,
            "CLUSTERDOWN", Reason.CLUSTER_DOWN,
            "NOREPLICAS", Reason.ERROR,
            "MISCONF", Reason.ERROR,
            "BUSY", Reason.ERROR);

    /** Redis 6 puts the code of an error inside a script in the middle of its message. */
    private static final Pattern ERROR_CODE = Pattern.compile("\\b(" + String.join("|", ERROR_CODES.keySet()) + ")\\b");

    private final RedisClient client;
    private final RedisURI uri;
    private @Nullable CompletableFuture<StatefulRedisConnection<byte[], byte[]>> current;

    RedisLink(RedisClient client, RedisURI uri) {
        this.client = client;
        this.uri = uri;
    }

    /**
     * Runs a command, and fails only with a {@link StoreException}. Cancelling a command gives up on its connection;
     * cancelling the wait for a connection lets that attempt go on.
     */
    <T> Mono<T> run(Function<RedisReactiveCommands<byte[], byte[]>, Mono<T>> command) {
        return Mono.defer(() -> {
            CompletableFuture<StatefulRedisConnection<byte[], byte[]>> attempt = connection();
            return awaited(attempt)
                    .flatMap(connection -> command.apply(
                                    connection.commands(RedisReactiveCommands.<byte[], byte[]>factory()))
                            .doOnCancel(() -> discard(attempt))
                            .onErrorMap(RedisLink::explain)
                            // After a failover, a new connection may lead to the new primary.
                            .doOnError(
                                    error -> ((StoreException) error).reason() == Reason.READ_ONLY,
                                    error -> discard(attempt)));
        });
    }

    /**
     * Waits for a connection. {@code Mono.fromFuture} would log a stack trace for a failure that nobody waits for any
     * more.
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    private static <T> Mono<T> awaited(CompletableFuture<T> attempt) {
        return Mono.create(sink -> attempt.whenComplete((connection, error) -> {
            if (error == null) {
                sink.success(connection);
            } else {
                sink.error(explain(error).with(false));
            }
        }));
    }

    private static StoreException explain(Throwable error) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(error);
        String message = requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName());
        if (!(cause instanceof RedisCommandExecutionException)) {
            return new StoreException(Reason.CONNECTION, message, true);
        }
        Matcher code = ERROR_CODE.matcher(message);
        Reason known = code.find() ? ERROR_CODES.get(code.group()) : null;
        return new StoreException(requireNonNullElse(known, Reason.ERROR), message, known == null);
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
                    .toFuture()
                    .thenApply(connection -> requireNonNull(connection));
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
    public synchronized void close() {
        if (current != null) {
            discard(current);
        }
    }

    @Override
    public String toString() {
        return uri.getSentinels().isEmpty()
                ? "Redis at " + uri.getHost() + ":" + uri.getPort()
                : "Redis primary \"" + uri.getSentinelMasterId() + "\"";
    }
}
