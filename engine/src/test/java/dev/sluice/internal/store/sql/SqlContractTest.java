package dev.sluice.internal.store.sql;

import static dev.sluice.testing.Charges.allFit;
import static dev.sluice.testing.Charges.charge;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.StoreContract;
import dev.sluice.testing.DrivenStore;
import dev.sluice.testing.ExtendedData;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MariaDb;
import dev.sluice.testing.ReleasedData;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;

/** The real store on a real MariaDB, except that it reads the time from a table. Expired rows are swept before each step. */
@Tag("slow")
class SqlContractTest extends StoreContract {
    @AutoClose
    static final MariaDb database = new MariaDb();

    @AutoClose
    static final Connections direct = new Connections(settings("mariadb").options(), Duration.ofMinutes(1));

    @AutoClose
    static final SqlStore store =
            new SqlStore(settings("mariadb"), new CounterTable("(SELECT now FROM clock)"), Duration.ofMinutes(1));

    @BeforeAll
    static void makeTheClockAndTheTableOfTheFirstRelease() throws IOException {
        update(releasedStatements(ReleasedData.DIRECTORY).get(0));
        update("CREATE TABLE clock AS SELECT CAST(1 << 60 AS SIGNED) AS now");
    }

    @Override
    protected DrivenStore emptyStore() {
        update("UPDATE clock SET now = 1 << 60");
        store.sweep().block();
        return (time, operations) -> {
            update("UPDATE clock SET now = " + time);
            store.sweep().block();
            return store.run(operations).block();
        };
    }

    @Test
    void theRowsOfTheFirstReleaseOpen() throws IOException {
        DrivenStore driven = emptyStore();
        releasedStatements(ReleasedData.DIRECTORY).stream().skip(1).forEach(SqlContractTest::update);
        ReleasedData.assertCounters(driven, 1798741365120181L);
        assertThat(store.read("interventions").block()).asString(UTF_8).contains("203.0.113.0/24");
    }

    @Test
    void theRowsOfTheSecondReleaseOpen() throws IOException {
        DrivenStore driven = emptyStore();
        releasedStatements(ExtendedData.DIRECTORY).stream().skip(1).forEach(SqlContractTest::update);
        ExtendedData.read(driven, "monthly", ExtendedData.TIME.plusSeconds(60));

        assertThat(store.maps().entries("tenants:2027-01").toIterable()).hasSize(2);
        ExtendedData.assertTheMonth(driven);
    }

    @Test
    void rowsAreRemovedOnceTheirQuotaIsBack() {
        DrivenStore driven = emptyStore();
        driven.takeAt(
                DrivenStore.START,
                IntStream.range(0, 1200)
                        .mapToObj(i -> List.of(charge(i == 7 ? "1/d" : "1/m", "s" + i)))
                        .toList());
        assertThat(number("SELECT COUNT(*) FROM sluice_counters")).isEqualTo(1200);

        driven.takeAt(DrivenStore.START + TimeUnit.HOURS.toMicros(1), List.of(List.of(charge("1/d", "s7"))));

        assertThat(number("SELECT COUNT(*) FROM sluice_counters")).isOne();
    }

    @Test
    void bothDriversShareCountersAndNeverDeadlockWhateverTheOrder() {
        List<Charge> charges = IntStream.range(0, 6)
                .mapToObj(i -> charge("150/d", "shared" + i))
                .toList();
        Random random = new Random(9);
        try (SharedStore one = SqlStore.open(settings("mariadb"));
                SharedStore other = SqlStore.open(settings("pool:mysql"))) {
            long admitted = Flux.range(0, 300)
                    .flatMap(
                            i -> {
                                List<Charge> shuffled = new ArrayList<>(charges);
                                Collections.shuffle(shuffled, random);
                                return (i % 2 == 0 ? one : other).shardOf(0).run(List.of(new Operation.Take(shuffled)));
                            },
                            8)
                    .filter(results -> allFit(results.get(0)))
                    .count()
                    .block();

            assertThat(admitted).isEqualTo(150);
            assertThat(
                            number(
                                    "SELECT CAST(VARIABLE_VALUE AS SIGNED) FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = 'INNODB_DEADLOCKS'"))
                    .isZero();
            byte[] awkward = {0, '\'', '\\', -1, '?'};
            other.documents().write("it's", awkward, Duration.ofHours(1)).block();
            assertThat(one.documents().read("it's").block()).isEqualTo(awkward);
        }
    }

    private static List<String> releasedStatements(Path release) throws IOException {
        return List.of(Files.readString(release.resolve("table.sql")).split(";\n", 0));
    }

    private static SqlSettings settings(String driver) {
        return new SqlSettings(
                "r2dbc:" + driver + "://" + Loopback.HOST + ":" + database.port(),
                "sluice",
                "sluice",
                "p@ss",
                Map.of());
    }

    private static void update(String sql) {
        direct.use(connection -> Sql.update(connection, sql, List.of())).block();
    }

    private static long number(String sql) {
        return direct.use(connection -> Sql.query(connection, sql, List.of(), row -> row.get(0, Long.class))
                        .single())
                .block();
    }
}
