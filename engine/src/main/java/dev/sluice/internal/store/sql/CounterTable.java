package dev.sluice.internal.store.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.r2dbc.spi.Connection;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.SortedMap;
import java.util.SortedSet;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * The statements on the one table. Ids are ASCII, so they sort here as they do there, and every lock is taken in that
 * order.
 *
 * @param clock an expression for the time, in microseconds since the Unix epoch
 */
record CounterTable(String clock) {
    static final String DATABASE_CLOCK = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6))";
    static final int PAGE = 500;

    /** The table's definition. There is no index on {@code expires}: it would be a second order in which to lock. */
    private static final String CREATE = """
            CREATE TABLE IF NOT EXISTS sluice_counters (
              id VARBINARY(320) NOT NULL PRIMARY KEY,
              state LONGBLOB NOT NULL,
              expires BIGINT NOT NULL
            ) ENGINE = InnoDB""";

    /** A counter's row, with the database's time when it was read. */
    record Row(String id, ByteBuffer state, long expires, long now) {}

    /** What to store, and for how many microseconds from now. */
    record Write(ByteBuffer state, long lifetime) {}

    Mono<Void> create(Connection connection) {
        return Sql.update(connection, CREATE, List.of());
    }

    /** Makes the rows that are missing, since a row that is not there cannot be locked. */
    Mono<Void> lock(Connection connection, SortedSet<String> ids) {
        return Sql.update(
                connection,
                "INSERT INTO sluice_counters (id, state, expires) VALUES " + Sql.repeated("(?, '', 0)", ids.size())
                        + " ON DUPLICATE KEY UPDATE id = id",
                List.copyOf(ids));
    }

    Flux<Row> read(Connection connection, Collection<String> ids) {
        return select(connection, "id IN (" + Sql.repeated("?", ids.size()) + ")", List.copyOf(ids));
    }

    /** The first rows between two ids, in order. */
    Flux<Row> page(Connection connection, String after, String before, int size) {
        return select(connection, "id > ? AND id < ? ORDER BY id LIMIT " + size, List.of(after, before));
    }

    Mono<Void> writeIfAbsent(Connection connection, String id, Write row) {
        return Sql.update(
                connection,
                "INSERT INTO sluice_counters (id, state, expires) VALUES (?, ?, ? + " + clock
                        + ") ON DUPLICATE KEY UPDATE id = id",
                List.of(id, row.state().array(), row.lifetime()));
    }

    /** Replaces a row if it has the expected state, or with null deletes it. */
    Mono<Boolean> replace(Connection connection, String id, byte[] expected, @Nullable Write row) {
        String where = " WHERE id = ? AND state = ?";
        return (row == null
                        ? Sql.count(connection, "DELETE FROM sluice_counters" + where, List.of(id, expected))
                        : Sql.count(
                                connection,
                                "UPDATE sluice_counters SET state = ?, expires = ? + " + clock + where,
                                List.of(row.state().array(), row.lifetime(), id, expected)))
                .map(rows -> rows > 0);
    }

    private Flux<Row> select(Connection connection, String condition, List<String> parameters) {
        return Sql.query(
                connection,
                "SELECT id, state, expires, " + clock + " FROM sluice_counters WHERE " + condition,
                parameters,
                row -> new Row(
                        new String(requireNonNull(row.get(0, byte[].class)), UTF_8),
                        ByteBuffer.wrap(requireNonNull(row.get(1, byte[].class))),
                        requireNonNull(row.get(2, Long.class)),
                        requireNonNull(row.get(3, Long.class))));
    }

    Mono<Void> write(Connection connection, SortedMap<String, Write> rows) {
        List<Object> parameters = new ArrayList<>();
        rows.forEach((id, row) -> parameters.addAll(List.of(id, row.state().array(), row.lifetime())));
        return rows.isEmpty()
                ? Mono.empty()
                : Sql.update(
                        connection,
                        "INSERT INTO sluice_counters (id, state, expires) VALUES "
                                + Sql.repeated("(?, ?, ? + " + clock + ")", rows.size())
                                + " ON DUPLICATE KEY UPDATE state = VALUES(state), expires = VALUES(expires)",
                        parameters);
    }

    /** Removes some of the expired rows behind an id, and gives the last of them; empty if there are none. */
    Mono<String> sweep(Connection connection, String after) {
        return Sql.query(
                        connection,
                        "SELECT id FROM sluice_counters WHERE id > ? AND expires < " + clock + " ORDER BY id LIMIT "
                                + PAGE,
                        List.of(after),
                        row -> new String(requireNonNull(row.get(0, byte[].class)), UTF_8))
                .collectList()
                .filter(ids -> !ids.isEmpty())
                .delayUntil(ids -> Sql.update(
                        connection,
                        "DELETE FROM sluice_counters WHERE id IN (" + Sql.repeated("?", ids.size()) + ") AND expires < "
                                + clock,
                        ids))
                .map(ids -> ids.get(ids.size() - 1));
    }
}
