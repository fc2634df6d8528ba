package dev.sluice.internal.policy.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.request.TestRequest;
import dev.sluice.request.Caller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class PolicyFilesTest {

    private static final String PLATFORM = """
            version: 1
            plans:
              anonymous: reject
              pro:
                minutely: {limit: 100/m, by: [tenant, "header:X-Id"]}
            endpoints:
              login: {match: POST /login, limit: 5/m, algorithm: fixed-window, on-store-failure: closed}
            """;
    private static final String TENANT =
            "tenant: acme\nplan: pro\nkeys:\n  - {id: ci, sha256: " + Digests.ofKey("secret") + "}\n";

    @TempDir
    Path directory;

    static Stream<Function<String, byte[]>> waysToSave() {
        return Stream.of(
                text -> ("\uFEFF" + text).getBytes(UTF_8),
                text -> text.getBytes(UTF_16),
                text -> text.replace(' ', '\u00A0').getBytes(UTF_8),
                text -> text.replace("\n", "\r\n").getBytes(UTF_8),
                text -> text.replace("\n", "  \n\n").strip().getBytes(UTF_8),
                text -> ("---\n# café\n" + text.replace("endpoints:", "---\nendpoints:") + "---\n").getBytes(UTF_8),
                text -> text.replace("100/m", "100\u00A0/ Min")
                        .replace("POST /login", "post   /login")
                        .replace("fixed-window", "Fixed Window")
                        .replace("closed", "CLOSED")
                        .replace("reject", "Reject")
                        .replace("plan: pro", "plan: ' Pro '")
                        .replace("acme", "Acme")
                        .replace(
                                Digests.ofKey("secret"), Digests.ofKey("secret").toUpperCase(Locale.ROOT))
                        .getBytes(UTF_8),
                text -> text.replace(
                                "{limit: 100/m, by: [tenant, \"header:X-Id\"]}",
                                "{limit: 100/m, by: 'HEADER: x-id, Tenant'}")
                        .getBytes(UTF_8));
    }

    @ParameterizedTest
    @MethodSource("waysToSave")
    void aFileLoadsAlikeHoweverItWasSaved(Function<String, byte[]> save) throws IOException {
        Files.write(directory.resolve("Platform.YML"), save.apply(PLATFORM));
        Files.write(directory.resolve("acme.yaml"), save.apply(TENANT));

        LoadedPolicy loaded = PolicyLoader.load(directory);

        assertThat(loaded.problems()).isEmpty();
        assertThat(meaning(loaded.orThrow())).isEqualTo(meaning(Policies.valid(PLATFORM, TENANT)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"no", "007", "1e3", "true", "2027-01-01", "12:30", "münchen gmbh"})
    void aTenantsNameIsTheTextThatWasTyped(String name) {
        assertThat(Policies.valid(PLATFORM, "tenant: " + name + "\nplan: pro").tenants())
                .map(Tenant::name)
                .containsExactly(name);
    }

    @Test
    void oneFileMayHoldManyTenants() {
        String tenants = IntStream.range(0, 2000)
                .mapToObj(i -> "tenant: t" + i + "\nplan: pro\n")
                .collect(joining("---\n"));

        assertThat(Policies.valid(PLATFORM, tenants).tenants()).hasSize(2000);
    }

    @Test
    void anchorsAndMergesAreExpanded() {
        String copies = IntStream.range(0, 90)
                .mapToObj(i -> "  copy" + i + ": {<<: *base, burst: 7}\n")
                .collect(joining());
        List<Limit> limits = Policies.valid("ip:\n  base: &base {limit: 5/s, burst: 9}\n  same: *base\n" + copies)
                .platform()
                .ip()
                .all();

        assertThat(limits).hasSize(92).allMatch(limit -> limit.quota().count() == 5);
        assertThat(limits.subList(0, 3)).map(limit -> limit.quota().capacity()).containsExactly(9L, 9L, 7L);
    }

    static Stream<String> explosions() {
        StringBuilder lists = new StringBuilder("a0: &a0 [x, x]\n");
        StringBuilder merges = new StringBuilder("a0: &a0 {x: x}\n");
        for (int i = 1; i < 15; i++) {
            String aliases = String.join(", ", Collections.nCopies(9, "*a" + (i - 1)));
            lists.append("a%d: &a%d [%s]\n".formatted(i, i, aliases));
            merges.append("a%d: &a%d {<<: [%s]}\n".formatted(i, i, aliases));
        }
        String longText = "a: &a " + "x".repeat(200_000) + "\nb: [" + "*a, ".repeat(50_000) + "]";
        return Stream.of(lists.toString(), merges.toString(), longText, "a: &a [*a]", "a: &a {<<: *a}");
    }

    @ParameterizedTest(name = "{index}")
    @MethodSource("explosions")
    void anAliasExplosionIsRefused(String platform) {
        assertThat(Policies.problems(platform)).singleElement().asString().contains("aliases");
    }

    @Test
    void aFileOverOneMebibyteIsRefused() throws IOException {
        String padded = PLATFORM + "#\n".repeat(PolicyFile.MAX_SIZE);
        Files.writeString(directory.resolve("platform.yaml"), padded.substring(0, PolicyFile.MAX_SIZE));
        Files.writeString(directory.resolve("big.yaml"), padded.substring(0, PolicyFile.MAX_SIZE + 1));

        assertThat(PolicyLoader.load(directory).problems())
                .singleElement()
                .asString()
                .contains("big.yaml", "larger than 1 MiB");
    }

    @Test
    void aFileInALegacyEncodingIsRefusedByName() throws IOException {
        Files.write(directory.resolve("platform.yaml"), ("# café\n" + PLATFORM).getBytes(ISO_8859_1));

        assertThat(PolicyLoader.load(directory).problems())
                .singleElement()
                .asString()
                .contains("save it as UTF-8");
    }

    @Test
    void aMountedConfigMapIsReadOnce() throws IOException {
        Path version = Files.createDirectory(directory.resolve("..2027_01_01"));
        Files.createSymbolicLink(directory.resolve("..data"), version.getFileName());
        for (Map.Entry<String, String> file :
                Map.of("platform.yaml", PLATFORM, "acme.yaml", TENANT).entrySet()) {
            Files.writeString(version.resolve(file.getKey()), file.getValue());
            Files.createSymbolicLink(directory.resolve(file.getKey()), Path.of("..data", file.getKey()));
        }

        LoadedPolicy loaded = PolicyLoader.load(directory);

        assertThat(loaded.problems()).isEmpty();
        assertThat(loaded.orThrow().tenants()).hasSize(1);
    }

    @Test
    void warnsOfFilesThatWereMeantToBeRead() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), PLATFORM);
        Files.writeString(directory.resolve("README.md"), "notes");
        Files.writeString(directory.resolve("acme.yaml.txt"), TENANT);
        Files.writeString(directory.resolve("empty.yaml"), "");
        Files.writeString(Files.createDirectory(directory.resolve("tenants")).resolve("acme.yaml"), TENANT);

        LoadedPolicy loaded = PolicyLoader.load(directory);

        assertThat(loaded.errors()).isEmpty();
        assertThat(loaded.problems())
                .map(problem -> Path.of(problem.origin().file()).getFileName().toString())
                .containsExactly("acme.yaml.txt", "empty.yaml", "tenants");
    }

    @Test
    void needsADirectoryWithOnePlatformFile() throws IOException {
        assertThatThrownBy(PolicyLoader.load(directory.resolve("missing"))::orThrow)
                .hasMessageContaining("no such directory");
        assertThatThrownBy(PolicyLoader.load(directory)::orThrow).hasMessageContaining("found none");

        Path file = Files.writeString(directory.resolve("platform.yaml"), PLATFORM);
        assertThatThrownBy(PolicyLoader.load(file)::orThrow).hasMessageContaining("found a file");

        Files.writeString(directory.resolve("platform.yml"), PLATFORM);
        assertThatThrownBy(PolicyLoader.load(directory)::orThrow).hasMessageContaining("platform.yaml and ");
    }

    private static List<Object> meaning(Policy policy) {
        Caller caller = policy.ownerOf("secret", Instant.EPOCH);
        List<Object> meaning = new ArrayList<>(List.of(caller, policy.rejects(Caller.ANONYMOUS)));
        for (Layer layer : Layer.values()) {
            policy.limits(layer, TestRequest.of("POST /login"), caller)
                    .forEach(limit -> meaning.add(Arrays.asList(limit.id(), limit.quota(), limit.onStoreFailure())));
        }
        return meaning;
    }
}
