package dev.sluice.app;

import static dev.sluice.testing.MountedVolume.tenant;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.ModelApi;
import dev.sluice.testing.ModelServer;
import dev.sluice.testing.Processes;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The official npm clients of OpenAI, Anthropic, Google, Ollama and Bedrock, through the built jar. {@code bin/drills} runs it. */
class SdkDrill {

    private static final List<String> CLIENTS =
            List.of("chat", "responses", "anthropic", "google", "ollama", "bedrock");

    /** Those that wait as long as a refusal says. */
    static final List<String> PATIENT = CLIENTS.subList(0, 3);

    @TempDir
    static Path directory;

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose
    static Jar gateway;

    @BeforeAll
    static void start() throws IOException {
        Files.copy(Path.of("src/test/resources/sdks.mjs"), directory.resolve("sdks.mjs"));
        Processes.outputOf(
                "npm",
                "install",
                "--prefix",
                directory.toString(),
                "--ignore-scripts",
                "--no-audit",
                "openai@6.49.0",
                "@anthropic-ai/sdk@1.25.0",
                "@google/genai@2.32.0",
                "ollama@0.6.4",
                "@aws-sdk/client-bedrock-runtime@3.1199.0");
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), """
                plans:
                  anonymous: reject
                  paced: {rpm: {limit: 12/m, burst: 1}, tokens: {limit: 1_000_000/month, cost: tokens}}
                  capped: {budget: {limit: 2000/month, cost: tokens}}
                """);
        for (String client : CLIENTS) {
            Files.writeString(
                    policies.resolve(client + ".yaml"),
                    tenant("paced-" + client, "paced", "paced-" + client) + "---\n"
                            + tenant("capped-" + client, "capped", "capped-" + client));
        }
        upstream.answer(new ModelServer(events -> events));
        gateway = Jar.run(directory, "--upstream", upstream.url(), "--policies", "policies");
    }

    @ParameterizedTest
    @FieldSource("PATIENT")
    void itStreamsAndWaitsOutAShortRefusal(String client) throws IOException {
        assertThat(call(client, "paced", 1500).toString())
                .isEqualTo(ModelApi.json("{'statuses':[200],'words':1500,'error':''}"));
        assertThat(call(client, "paced", 1500).toString())
                .isEqualTo(ModelApi.json("{'statuses':[429,200],'words':1500,'error':''}"));
    }

    @ParameterizedTest
    @FieldSource("CLIENTS")
    void itsStreamEndsWithTheBudgetAndItThenFailsAtOnce(String client) throws IOException {
        JsonNode cut = call(client, "capped", 3000);
        JsonNode refused = call(client, "capped", 3000);

        assertThat(cut.get("words").asInt()).isBetween(1900, 2010);
        assertThat(cut.get("error").asString()).contains("allows 2000 tokens per month");
        assertThat(refused.get("statuses")).map(JsonNode::asInt).containsOnly(429);
        assertThat(refused.get("statuses").size() == 1 || client.equals("bedrock"))
                .as("asked once")
                .isTrue();
        assertThat(refused.get("error").asString()).contains("allows 2000 tokens per month.");
    }

    private static JsonNode call(String client, String plan, int output) throws IOException {
        String result = Processes.outputOf(
                "node",
                "--no-warnings",
                directory + "/sdks.mjs",
                gateway.client().url(),
                client,
                plan + "-" + client,
                "" + output);
        System.out.print("DRILL " + client + " " + result);
        return JsonMapper.shared().readTree(result.substring(result.indexOf('{')));
    }
}
