package dev.sluice.internal.store.sql;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import io.r2dbc.spi.Connection;
import io.r2dbc.spi.R2dbcException;
import io.r2dbc.spi.Readable;
import io.r2dbc.spi.Result;
import io.r2dbc.spi.Statement;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.springframework.core.NestedExceptionUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Statements with parameters, and what their errors mean. */
final class Sql {
    static final int NO_SUCH_TABLE = 1146;
    static final int DEADLOCK = 1213;

    private Sql() {}

    static Mono<Void> update(Connection connection, String sql, List<?> parameters) {
        return count(connection, sql, parameters).then();
    }

    /** Runs an update, and gives how many rows it has changed. */
    static Mono<Long> count(Connection connection, String sql, List<?> parameters) {
        return execute(connection, sql, parameters)
                .flatMap(Result::getRowsUpdated)
                .reduce(0L, Long::sum);
    }

    static <T> Flux<T> query(Connection connection, String sql, List<?> parameters, Function<Readable, T> mapper) {
        return execute(connection, sql, parameters).flatMap(result -> result.map(mapper));
    }

    static String repeated(String placeholders, int times) {
        return String.join(", ", Collections.nCopies(times, placeholders));
    }

    static int codeOf(Throwable error) {
        return NestedExceptionUtils.getMostSpecificCause(error) instanceof R2dbcException failure
                ? failure.getErrorCode()
                : 0;
    }

    static StoreException explain(Throwable error, boolean mayHaveRun) {
        if (error instanceof StoreException known) {
            return known;
        }
        Reason reason = switch (codeOf(error)) {
            case 1044, 1045, 1142, 1698 -> Reason.AUTH;
            case 1290, 1836 -> Reason.READ_ONLY;
            case 1021, 1114 -> Reason.OUT_OF_MEMORY;
            case 1205 -> Reason.TIMEOUT;
            case 0, -1, 1040, 1053, 1927, 9000 -> Reason.CONNECTION;
            default -> Reason.ERROR;
        };
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(error);
        return new StoreException(
                reason, requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName()), mayHaveRun);
    }

    private static Flux<Result> execute(Connection connection, String sql, List<?> parameters) {
        return Flux.defer(() -> {
            Statement statement = connection.createStatement(sql);
            for (int i = 0; i < parameters.size(); i++) {
                statement.bind(i, parameters.get(i));
            }
            return Flux.<Result>from(statement.execute());
        });
    }
}
