package dev.sluice.internal.policy.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One loader, as files come, change, break and go. */
class ChangesTest {
    private static final String PLATFORM = "plans: {anonymous: reject, free: {hourly: 10/h}, pro: {hourly: 100/h}}";
    private static final String BROKEN = "tenant: [";

    private final Map<String, String> files =
            new TreeMap<>(Map.of("platform", PLATFORM, "a", tenant("a", "pro", "ka"), "b", tenant("b", "pro", "kb")));
    private PolicyLoader loader = new PolicyLoader(InstantSource.system(), Visibility.FULL);
    private LoadedPolicy loaded = update();

    @Test
    void aBrokenFileKeepsItsLastGoodVersionWhileAnotherChanges() {
        files.put("a", tenant("a", "free", "ka"));
        write("b", tenant("b", "pr0", "kb"));

        assertThat(owner("ka")).isEqualTo("a/free");
        assertThat(owner("kb")).isEqualTo("b/pro");
        assertThat(loaded.held()).containsExactly("b.yaml");
        assertThat(errors()).singleElement().asString().startsWith("b.yaml:1: error: plan");

        write("b", tenant("b", "free", "kb"));
        assertThat(owner("kb")).isEqualTo("b/free");
        assertThat(errors()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"plan: pr0", "pln: pro", "plan: pro, plan: pro"})
    void anErrorNeverHoldsBackARevocation(String typo) {
        write("a", tenant("a", "pro", "ka", "leaked", "ending"));
        write(
                "a",
                tenant("a", "pro", "ka", "ending", "new")
                                .replace("plan: pro", typo)
                                .replace("id: ending", "expires: 1969-01-01, id: ending")
                        + " # " + Digests.ofKey("leaked"));
        for (Runnable next : List.<Runnable>of(this::restart, () -> write("a", BROKEN), this::restart, this::update)) {
            assertThat(Stream.of("ka", "leaked", "ending", "new").map(this::owner))
                    .containsExactly("a/pro", null, null, null);
            next.run();
        }
        LastGood revoked = loader.lastGood();
        write("a", tenant("a", "pro", "ka", "leaked", "ending"));
        write("a", BROKEN);
        assertThat(loader.recall(revoked)).isNull();
        assertThat(owner("leaked")).as("once it is put back").isEqualTo("a/pro");
    }

    @Test
    void aTenantThatIsRefusedForAConflictStillRevokes() {
        write("b", tenant("b", "pro", "ka"));
        assertThat(Stream.of("ka", "kb").map(this::owner)).containsExactly("a/pro", null);
    }

    @ParameterizedTest
    @ValueSource(strings = {"plan: pro>plan: pr0", "tenant:>tenat:", "tenant: y>tenant: a", "keys: [>keys: [["})
    void anErrorInAFileOfManyHoldsBackOnlyItsOwnTenant(String edit) {
        String[] change = edit.split(">", 2);
        write(
                "many",
                String.join("\n---\n", tenant("w", "pro", "kw"), tenant("x", "pro", "kx"), tenant("y", "pro", "ky")));
        write(
                "many",
                String.join(
                        "\r\n--- # next\r\n",
                        "%YAML 1.1",
                        tenant("x", "free", "kx"),
                        tenant("y", "pro", "ky").replace(change[0], change[1]),
                        tenant("z", "pro", "kz")));
        for (int process = 0; process < 2; process++) {
            assertThat(Stream.of("kx", "ky", "kz").map(this::owner)).containsExactly("x/free", "y/pro", "z/pro");
            assertThat(owner("kw")).isNull();
            assertThat(errors()).isNotEmpty().allMatch(error -> error.matches("many.yaml:[5-7]: .*"));
            restart();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"aliases", "size", "encoding"})
    void nothingThatOneTenantDoesToAFileHoldsBackAnothersRevocation(String fault) {
        String aliases = IntStream.range(0, 12)
                .mapToObj(i -> "a%d: &a%1$d [%s]\n".formatted(i + 1, ("*a" + i + ",").repeat(9)))
                .collect(joining());
        String extra = Map.of(
                        "aliases",
                        "a0: &a0 x\n" + aliases,
                        "size",
                        "# " + "x".repeat(1 << 20) + "\n",
                        "encoding",
                        "# Müller\n")
                .get(fault);
        write("many", "tenant: x\nplan: pro\n---\n" + tenant("y", "pro", "ky", "leaked"));
        String edited = "tenant: x\nplan: pro\n" + extra + "---\n" + tenant("y", "pro", "ky");
        loaded = loader.update(Listing.ofFiles(
                "policies",
                List.of(
                        new PolicyFile("platform.yaml", PLATFORM.getBytes(UTF_8)),
                        new PolicyFile("many.yaml", edited.getBytes(ISO_8859_1))),
                List.of()));

        assertThat(Stream.of("ky", "leaked").map(this::owner)).containsExactly("y/pro", null);
        assertThat(tenant("x").plan()).isEqualTo("pro");
        assertThat(errors()).hasSize(1);
    }

    @Test
    void aFileThatIsCutOffLosesNoTenant() {
        String both = tenant("x", "pro", "kx") + "\n---\n" + tenant("y", "pro", "ky");
        write("many", both);
        write("many", both.substring(0, 30));
        assertThat(Stream.of("kx", "ky").map(this::owner)).containsExactly("x/pro", "y/pro");
    }

    @Test
    void aTenantThatMovesToAnotherFileWithATypoStays() {
        files.remove("a");
        write("moved", tenant("a", "pr0", "ka"));
        update();
        assertThat(owner("ka")).isEqualTo("a/pro");
        write("moved", tenant("a", "free", "ka"));
        assertThat(owner("ka")).isEqualTo("a/free");
        assertThat(errors()).isEmpty();
    }

    @Test
    void aTenantThatIsCutInTwoKeepsItsKeys() {
        write("a", tenant("a", "pro", "ka").replace(", keys:", "}\n---\n{keys:"));
        assertThat(owner("ka")).isEqualTo("a/pro");
    }

    @Test
    void twoTenantsThatLoseTheLineBetweenThemBothStay() {
        String both = "tenant: x\nplan: pro\n---\ntenant: y\nplan: free\n";
        write("many", both);
        write("many", both.replace("---\n", ""));
        assertThat(Stream.of("x", "y").map(name -> tenant(name).plan())).containsExactly("pro", "free");
    }

    @Test
    void oneEditParsesOneFile() {
        Tenant before = tenant("a");

        write("b", tenant("b", "free", "kb"));
        assertThat(tenant("a")).isSameAs(before);

        Collection<ApiKey> keys = loaded.orThrow().keys();
        write("platform", PLATFORM + " ");
        assertThat(tenant("a")).isNotSameAs(before);
        assertThat(loaded.orThrow().keys())
                .as("keys are shared")
                .usingElementComparator(Comparator.comparing(System::identityHashCode))
                .containsExactlyElementsOf(keys);
    }

    @Test
    void deletingAFileRevokesItsKeysEvenIfItComesBackBroken() {
        files.remove("a");
        update();
        assertThat(owner("ka")).isNull();

        write("a", BROKEN);
        assertThat(owner("ka")).isNull();
    }

    @Test
    void anEmptyFileIsAnAccidentAndACommentedOneIsNot() {
        write("a", " \n");
        assertThat(owner("ka")).isEqualTo("a/pro");
        assertThat(errors()).singleElement().asString().contains("a.yaml", "delete it");

        write("a", "# " + tenant("a", "pro", "ka"));
        assertThat(owner("ka")).isNull();
    }

    @Test
    void aSourceWithNoFilesChangesNothing() {
        String version = loaded.version();
        files.clear();
        update();

        assertThat(loaded.version()).isEqualTo(version);
        assertThat(owner("ka")).isEqualTo("a/pro");
        assertThat(errors()).singleElement().asString().contains("found none");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "plans: {", "plans: {anonymous: reject, pro: {hourly: 5/M}}"})
    void tenantsStayCurrentUnderTheLastGoodPlatform(String broken) {
        files.put("platform", broken);
        write("c", tenant("c", "free", "kc"));

        assertThat(owner("kc")).isEqualTo("c/free");
        assertThat(errors()).singleElement().asString().startsWith("platform.yaml");
    }

    @Test
    void aTenantWhosePlanIsDroppedKeepsItAsItWas() {
        files.put("a", tenant("a", "free", "ka"));
        write("platform", "plans: {anonymous: reject, free: {hourly: 20/h}}");

        assertThat(hourly("free")).isEqualTo(20);
        assertThat(hourly("pro")).isEqualTo(100);
        assertThat(owner("kb")).isEqualTo("b/pro");
        assertThat(errors()).singleElement().asString().contains("b.yaml", "unknown plan");

        String version = loaded.version();
        restart();
        assertThat(hourly("pro")).isEqualTo(100);
        assertThat(loaded.version()).isEqualTo(version);
    }

    @ParameterizedTest
    @CsvSource({"b, b, ka kb", "b, a, kb", "c, c, ka", "c, a, kc", "0, a, ka"})
    void aFileThatClaimsAnothersNameOrKeyIsRefused(String file, String name, String keys) {
        write(file, tenant(name, "free", (keys + " extra").split(" ", -1)));

        for (int process = 0; process < 2; process++) {
            assertThat(owner("ka")).isEqualTo("a/pro");
            assertThat(owner("kb")).isEqualTo("b/pro");
            assertThat(owner("extra")).isNull();
            assertThat(errors())
                    .singleElement()
                    .asString()
                    .startsWith(file + ".yaml")
                    .contains("belongs to \"a\"");
            restart();
        }
    }

    @Test
    void aKeyThatNobodyHadGoesToNeither() {
        files.put("a", tenant("a", "pro", "ka", "new"));
        write("c", tenant("c", "pro", "kc", "new"));

        assertThat(owner("new")).isNull();
        assertThat(owner("ka")).isEqualTo("a/pro");
        assertThat(owner("kc")).isEqualTo("c/pro");
        assertThat(errors()).hasSize(2);
        update();
        assertThat(owner("new")).isNull();
    }

    @Test
    void aKeyOrATenantCanMoveOnceItsFileLetsGo() {
        write("b", tenant("b", "pro", "kb", "ka"));
        write("a", tenant("a", "pro"));
        assertThat(owner("ka")).isEqualTo("b/pro");

        write("renamed", files.remove("b"));
        assertThat(owner("kb")).isEqualTo("b/pro");
        assertThat(errors()).isEmpty();
    }

    @Test
    void aTenantWrittenTwiceInItsFileStaysAsItWas() {
        write("a", tenant("a", "free", "ka") + "\n---\n" + tenant("a", "free", "other"));

        assertThat(owner("ka")).isEqualTo("a/pro");
        assertThat(owner("other")).isNull();
    }

    @Test
    void aBrokenFileDisputesWhatItCanBeSeenToClaim() {
        loader = new PolicyLoader(InstantSource.system(), Visibility.FULL);
        files.put("a", tenant("a", "pr0", "ka"));
        write("b", tenant("b", "pro", "kb", "ka"));

        assertThat(owner("ka")).isNull();
        assertThat(owner("kb")).isEqualTo("b/pro");
    }

    @Test
    void aNewProcessTakesOverTheLastGoodVersionsAndUndoesATheft() {
        files.put("a", BROKEN);
        write("b", tenant("b", "free", "kb", "ka"));
        String version = loaded.version();

        restart();

        assertThat(owner("ka")).isEqualTo("a/pro");
        assertThat(owner("kb")).isEqualTo("b/pro");
        assertThat(loaded.version()).isEqualTo(version);
        assertThat(loader.recall(loader.lastGood())).isNull();
    }

    @Test
    void aStaleCopyDoesNotBringBackADeletedTenant() {
        LastGood stale = loader.lastGood();
        files.remove("a");
        update();
        write("a", BROKEN);

        assertThat(loader.recall(stale)).isNull();
    }

    @Test
    void aReplicaThatMissedAGoodVersionTakesItAndDoesNotWriteOverIt() {
        PolicyLoader behind = loader;
        LastGood stale = behind.lastGood();
        restart();
        files.put("a", tenant("a", "pro", "rotated"));
        write("c", tenant("c", "pro", "kc"));
        LastGood current = loader.lastGood();
        assertThat(stale.updatedBy(current).files().get(0).file().text()).contains("rotated");
        assertThat(current.knowsBetter(stale, List.of("a.yaml"))).isTrue();
        assertThat(stale.knowsBetter(current, List.of("a.yaml"))).isFalse();

        loader = behind;
        files.put("a", BROKEN);
        write("c", BROKEN);
        loaded = loader.recall(current);

        assertThat(Stream.of("ka", "rotated", "kc").map(this::owner)).containsExactly(null, "a/pro", "c/pro");
        assertThat(loader.recall(stale)).isNull();
    }

    @Test
    void aConfigMapThatLosesItsEntryKeepsItsLastGoodVersion() {
        for (String key : List.of("a.yaml", "a.yaml.tpl")) {
            ConfigMaps configMaps = new ConfigMaps();
            configMaps.add("sluice-platform", Map.of("platform.yaml", PLATFORM.getBytes(UTF_8)));
            configMaps.add("a", Map.of(key, tenant("a", "free", "ka").getBytes(UTF_8)));
            loaded = loader.update(configMaps.listing("cluster"));
        }

        assertThat(owner("ka")).isEqualTo("a/free");
        assertThat(errors()).singleElement().asString().contains("configmap/a", "empty");
    }

    @Test
    void commentsAreNotHandedOn() {
        write("a", "# 🔑 sluice_secret\ntenant: \"a #1\" # sluice_secret\r\nplan: pro\n\n#sluice_secret");

        assertThat(loader.lastGood().files())
                .map(entry -> entry.file().text())
                .contains("\ntenant: \"a #1\" \r\nplan: pro\n\n");
    }

    /** Whatever is written, no file can take a key from a tenant whose own file never changes. */
    @Property(seed = "6", tries = 200)
    void aSteadyTenantIsNeverDisturbed(@ForAll long seed) {
        Random random = new Random(seed);
        Supplier<String> any = () -> "" + (char) ('a' + random.nextInt(4));
        for (int step = 0; step < 12; step++) {
            String file = "" + (char) ('b' + random.nextInt(3));
            switch (random.nextInt(6)) {
                case 0 -> files.remove(file);
                case 1 -> files.put(file, random.nextBoolean() ? BROKEN : "");
                case 2 -> restart();
                default -> files.put(file, tenant(any.get(), random.nextInt(4) == 0 ? "pr0" : "free", "k" + any.get()));
            }
            String version = update().version();
            assertThat(owner("ka")).isEqualTo("a/pro");
            assertThat(update().version()).isEqualTo(version);
        }
    }

    private void restart() {
        LastGood handedOn = loader.lastGood();
        loader = new PolicyLoader(InstantSource.system(), Visibility.FULL);
        update();
        loaded = requireNonNullElse(loader.recall(handedOn), loaded);
    }

    private void write(String file, String content) {
        files.put(file, content);
        update();
    }

    private LoadedPolicy update() {
        List<PolicyFile> listed = files.entrySet().stream()
                .map(file ->
                        new PolicyFile(file.getKey() + ".yaml", file.getValue().getBytes(UTF_8)))
                .toList();
        loaded = loader.update(Listing.ofFiles("policies", listed, List.of()));
        return loaded;
    }

    private String owner(String key) {
        Caller caller = loaded.orThrow().ownerOf(key, Instant.EPOCH);
        return caller == null ? null : caller.tenant() + "/" + caller.plan();
    }

    private long hourly(String plan) {
        return loaded.orThrow()
                .platform()
                .plans()
                .get(plan)
                .all()
                .get(0)
                .quota()
                .count();
    }

    private List<String> errors() {
        return loaded.errors().stream().map(Problem::toString).toList();
    }

    private Tenant tenant(String name) {
        return loaded.orThrow().tenants().stream()
                .filter(tenant -> tenant.name().equals(name))
                .findAny()
                .orElseThrow();
    }

    private static String tenant(String name, String plan, String... keys) {
        return Stream.of(keys)
                .map(key -> "{id: %s, sha256: %s}".formatted(key, Digests.ofKey(key)))
                .collect(joining(", ", "{tenant: %s, plan: %s, keys: [".formatted(name, plan), "]}"));
    }
}
