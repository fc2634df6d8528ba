package dev.sluice.internal.policy.load;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ManifestsTest {
    private static final String PLATFORM =
            manifest("sluice-platform", "platform.yaml: |\n    plans: {anonymous: reject, pro: {hourly: 100/h}}");
    private static final String ACME = manifest("acme", "acme.yaml: |\n    tenant: acme\n    plan: pro");

    @TempDir
    Path directory;

    @Test
    void aDirectoryOfManifestsIsReadAsTheGatewayWouldOnceApplied() throws IOException {
        Files.writeString(directory.resolve("one.yaml"), PLATFORM + "---\napiVersion: v1\nkind: Service\n");
        Files.writeString(directory.resolve("platform.yaml"), "\uFEFF" + ACME.replace("\n", "\r\n"));
        Files.writeString(directory.resolve("kustomization.yaml"), "resources: [one.yaml]");
        PolicyInputs inputs = new PolicyInputs();
        inputs.add(directory);

        LoadedPolicy loaded = PolicyLoader.load(inputs.listing());

        assertThat(loaded.problems()).isEmpty();
        assertThat(loaded.orThrow().counts()).containsEntry("tenants", 1);
    }

    @Test
    void listsJsonAndBinaryDataAreRead() throws IOException {
        String utf16 = Base64.getEncoder().encodeToString("{tenant: b, plan: pro}".getBytes(StandardCharsets.UTF_16));
        LoadedPolicy loaded = check("""
                {"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMap",
                  "metadata": {"name": "two", "labels": {"sluice.dev/policy": "true"}},
                  "data": {"policy": "tenant: a\\nplan: pro"}, "binaryData": {"b.yml": "%s"}}]}
                """.formatted(utf16));

        assertThat(loaded.problems()).isEmpty();
        assertThat(loaded.orThrow().counts()).containsEntry("tenants", 2);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '`', textBlock = """
            plan: pro    ; plan: pr0             ; in:10: error: plan: "pr0": unknown plan
            "true"       ; true                  ; in:6: error: sluice.dev/policy: expected "true", in quotes
            "true"       ; "True"                ; in:6: error: sluice.dev/policy: expected "true"
            dev/policy   ; dev/polcy             ; in:1: error: the gateway would not see this policy
            acme.yaml: | ; acme.yaml:            ; in:9: error: expected the policy as text
            acme.yaml    ; acme.txt              ; in:8: warning: not read
            name: acme   ; name: sluice-platform ; error: duplicate ConfigMap
            ConfigMap    ; Secret                ; in:1: error: expected a manifest with kind: ConfigMap
            data:        ; dta:                  ; in:1: error: missing field "metadata.name"
            metadata:    ; kind: x               ; error: not valid YAML
            """)
    void aMistakeIsNamedWithItsLineInTheManifest(String right, String wrong, String message) throws IOException {
        assertThat(check(ACME.replace(right, wrong)).problems())
                .map(Problem::toString)
                .anyMatch(line -> line.contains(message));
    }

    @Test
    void aTenantsConfigMapCannotPassForThePlatform() throws IOException {
        LoadedPolicy loaded = check(manifest("acme", "platform.yaml: |\n    plans: {anonymous: unlimited}"));

        assertThat(loaded.errors()).singleElement().asString().contains("expected a tenant");
        assertThat(loaded.orThrow().platform().rejectsAnonymous()).isTrue();
    }

    private static LoadedPolicy check(String text) throws IOException {
        PolicyInputs inputs = new PolicyInputs();
        inputs.add("platform", new ByteArrayInputStream(PLATFORM.getBytes(UTF_8)));
        inputs.add("in", new ByteArrayInputStream(text.getBytes(UTF_8)));
        return PolicyLoader.load(inputs.listing());
    }

    private static String manifest(String name, String data) {
        return """
                apiVersion: v1
                kind: ConfigMap
                metadata:
                  name: %s
                  labels:
                    sluice.dev/policy: "true"
                data:
                  %s
                """.formatted(name, data);
    }
}
