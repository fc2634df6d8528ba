package dev.sluice.internal.store.redis;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.reactive.RedisReactiveCommands;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import reactor.core.publisher.Mono;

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

    /** The errors of a cluster whose slot is not here, or not wholly. The last is that of a page of a long log. */
    private static final Pattern MOVING = Pattern.compile("\\b(MOVED|ASK|TRYAGAIN|CROSSSLOT) |non local key");

    private final Mono<StatefulRedisConnection<byte[], byte[]>> connect;
    private final Consumer<StoreException> failures;
    private @Nullable CompletableFuture<StatefulRedisConnection<byte[], byte[]>> current;

    /** Takes what makes a connection, and who is told of each failure. */
    RedisLink(Mono<StatefulRedisConnection<byte[], byte[]>> connect, Consumer<StoreException> failures) {
        this.connect = connect;
        this.failures = failures;
    }

    /**
     * Runs a command, and fails only with a {@link StoreException}. Cancelling a command gives up on its connection;
     * cancelling the wait for a connection lets that attempt go on.
     */
    <T> Mono<T> run(Function<RedisReactiveCommands<byte[], byte[]>, Mono<T>> command) {
        return Mono.defer(() -> {
            CompletableFuture<StatefulRedisConnection<byte[], byte[]>> attempt = connection();
            Function<StatefulRedisConnection<byte[], byte[]>, Mono<T>> send =
                    connection -> command.apply(commandsOf(connection))
                            .doOnCancel(() -> failed(attempt, new StoreException(Reason.TIMEOUT, "given up", true)))
                            .onErrorMap(error -> failed(attempt, explain(error)));
            return attempt.isDone() && !attempt.isCompletedExceptionally()
                    ? send.apply(attempt.join())
                    : awaited(attempt).flatMap(send);
        });
    }

    @SuppressWarnings("deprecation") // Its successor is not in the Lettuce of Spring Boot 4.1.
    static RedisReactiveCommands<byte[], byte[]> commandsOf(StatefulRedisConnection<byte[], byte[]> connection) {
        return connection.reactive();
    }

    /**
     * Passes a failure on. After a silence or a failover, a new connection may lead to a server that works. And one that
     * broke during its handshake can claim to be open for ever.
     */
    private StoreException failed(
            CompletableFuture<StatefulRedisConnection<byte[], byte[]>> attempt, StoreException failure) {
        if (Set.of(Reason.TIMEOUT, Reason.CONNECTION, Reason.READ_ONLY).contains(failure.reason())) {
            discard(attempt);
        }
        failures.accept(failure);
        return failure;
    }

    /**
     * Waits for a connection. {@code Mono.fromFuture} would log a stack trace for a failure that nobody waits for any
     * more.
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    private Mono<StatefulRedisConnection<byte[], byte[]>> awaited(
            CompletableFuture<StatefulRedisConnection<byte[], byte[]>> attempt) {
        return Mono.create(sink -> attempt.whenComplete((connection, error) -> {
            if (error == null) {
                sink.success(connection);
            } else {
                sink.error(failed(attempt, explain(error).with(false)));
            }
        }));
    }

    private static StoreException explain(Throwable error) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(error);
        if (cause instanceof StoreException known) {
            return known;
        }
        String message = requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName());
        if (!(cause instanceof RedisCommandExecutionException)) {
            return new StoreException(Reason.CONNECTION, message, true);
        }
        if (MOVING.matcher(message).find()) {
            return new StoreException(Reason.MOVING, message, false);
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
            current = connect.toFuture().thenApply(connection -> requireNonNull(connection));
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
}
