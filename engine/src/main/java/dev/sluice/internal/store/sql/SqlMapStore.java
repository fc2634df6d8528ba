package dev.sluice.internal.store.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.sql.CounterTable.Row;
import dev.sluice.internal.store.sql.CounterTable.Write;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** One row for each entry, whose id is the map's name, a slash and the field. */
record SqlMapStore(SqlStore store, CounterTable table) implements MapStore {

    @Override
    public Mono<Void> putAll(String map, Map<String, String> entries, Duration lifetime) {
        return Flux.fromIterable(entries.entrySet())
                .buffer(CounterTable.PAGE)
                .concatMap(page -> {
                    SortedMap<String, Write> rows = new TreeMap<>();
                    page.forEach(entry -> rows.put(idOf(map, entry.getKey()), writeOf(entry.getValue(), lifetime)));
                    return store.inTime(connection -> table.write(connection, rows));
                })
                .then();
    }

    @Override
    public Mono<String> putIfAbsent(String map, String field, String value, Duration lifetime) {
        return store.inTime(connection -> table.writeIfAbsent(connection, idOf(map, field), writeOf(value, lifetime)))
                .then(get(map, field))
                .defaultIfEmpty(value);
    }

    @Override
    public Mono<Boolean> replace(String map, String field, String expected, @Nullable String value, Duration lifetime) {
        return store.inTime(connection -> table.replace(
                connection,
                idOf(map, field),
                expected.getBytes(UTF_8),
                value == null ? null : writeOf(value, lifetime)));
    }

    @Override
    public Mono<String> get(String map, String field) {
        return store.inTime(connection ->
                        table.read(connection, List.of(idOf(map, field))).singleOrEmpty())
                .filter(row -> row.expires() > row.now())
                .map(SqlMapStore::valueOf);
    }

    @Override
    public Flux<Map.Entry<String, String>> entries(String map, int size) {
        String prefix = idOf(map, "");
        Function<String, Mono<List<Row>>> pageAfter = id -> store.inTime(connection ->
                table.page(connection, id, prefix + '\u007f', size).collectList());
        return pageAfter
                .apply(prefix)
                .expand(page -> page.size() < size
                        ? Mono.empty()
                        : pageAfter.apply(page.get(page.size() - 1).id()))
                .concatMapIterable(page -> page, 1)
                .filter(row -> row.expires() > row.now())
                .map(row -> Map.entry(row.id().substring(prefix.length()), valueOf(row)));
    }

    private static String idOf(String map, String field) {
        return SqlStore.FORMAT_VERSION + map + "/" + field;
    }

    private static Write writeOf(String value, Duration lifetime) {
        return new Write(ByteBuffer.wrap(value.getBytes(UTF_8)), TimeUnit.MICROSECONDS.convert(lifetime));
    }

    private static String valueOf(Row row) {
        return new String(row.state().array(), UTF_8);
    }
}
