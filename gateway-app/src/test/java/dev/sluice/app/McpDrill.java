package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Loopback;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.Processes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The official client and server of the Model Context Protocol, with the built jar between them. {@code bin/drills} runs it. */
class McpDrill {

    @TempDir
    Path directory;

    @Test
    void aClientOfEitherRevisionReadsARefusalAsAToolErrorAndCarriesOn() throws IOException {
        String script = Files.copy(Path.of("src/test/resources/mcp.mjs"), directory.resolve("mcp.mjs"))
                .toString();
        Processes.outputOf(
                "npm",
                "install",
                "--prefix",
                directory.toString(),
                "--ignore-scripts",
                "--no-audit",
                "@modelcontextprotocol/client@2.6.0",
                "@modelcontextprotocol/server@2.6.0",
                "@modelcontextprotocol/node@2.1.2",
                "zod@4");
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(
                policies.resolve("platform.yaml"),
                "plans: {anonymous: reject, pro: {research: {when: {tool: deep_research}, by: [tenant, tool], limit: 2/h}}}");
        List<String> revisions = List.of("legacy", "2026-07-28");
        for (String revision : revisions) {
            Files.writeString(
                    policies.resolve(revision + ".yaml"), MountedVolume.tenant("t" + revision, "pro", revision));
        }
        Process server = Processes.start(new ProcessBuilder("node", script, "serve"));
        try (Jar gateway = Jar.run(
                directory,
                "--policies=policies",
                "--upstream="
                        + Loopback.url(Integer.parseInt(server.inputReader().readLine())))) {
            for (String revision : revisions) {
                String steps = Processes.outputOf(
                        "node", script, "call", gateway.client().url() + "/mcp", revision, revision);

                assertThat(steps.replaceAll("Try again.*", "").lines().map(String::strip))
                        .containsExactly(
                                "save deep_research",
                                "save 1048576",
                                "deep_research 1",
                                "deep_research 2",
                                "error: The limit \"research\" allows 2 requests per hour.",
                                "save 4");
            }
        } finally {
            server.destroy();
        }
    }
}
