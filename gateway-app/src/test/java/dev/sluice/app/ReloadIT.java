package dev.sluice.app;

import static dev.sluice.testing.MountedVolume.tenant;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class ReloadIT {
    private static final String PLATFORM =
            "plans: {anonymous: reject, pro: {yearly: {limit: 1000000/365d, algorithm: sliding-window}}, free: {daily: 50/d}}";

    @TempDir
    Path directory;

    @Test
    void underLoadSwapsTakeEffectAndDisturbNobodyElse() throws IOException {
        MountedVolume volume = new MountedVolume(directory.resolve("policies"));
        volume.put("platform.yaml", PLATFORM)
                .put("steady.yaml", tenant("steady", "pro", "steady"))
                .put("a.yaml", tenant("a", "free", "ka", "leaked"))
                .swap();
        try (RedisServer redis = RedisServer.started();
                Upstream upstream = new Upstream();
                Jar jar = Jar.run(
                        directory, "--upstream", upstream.url(), "--policies", "policies", "--redis", redis.url())) {
            Client gateway = jar.client();
            Function<String, Reply> call =
                    key -> gateway.with("X-API-Key: " + key).send("GET /");
            AtomicBoolean done = new AtomicBoolean();
            CompletableFuture<List<Integer>> load = Flux.range(0, 900_000)
                    .takeWhile(i -> !done.get())
                    .flatMap(
                            i -> Mono.fromFuture(
                                    gateway.with("X-API-Key: steady").sendAsync("GET /")),
                            16)
                    .map(Reply::status)
                    .collectList()
                    .toFuture();

            volume.put("b.yaml", tenant("b", "pro", "kb")).swap();
            await().until(() -> call.apply("kb").status() == 200);
            volume.put("platform.yaml", PLATFORM.replace("50/d", "70/d")).swap();
            await().until(() -> call.apply("ka").number("RateLimit-Limit") == 70);
            volume.put("a.yaml", tenant("a", "free", "ka")).swap();
            await().until(() -> call.apply("leaked").status() == 401);
            volume.put("b.yaml", null).swap();
            await().until(() -> call.apply("kb").status() == 401);
            done.set(true);

            assertThat(load.join()).containsOnly(200);
            assertThat(call.apply("steady").remaining("yearly"))
                    .isEqualTo(1_000_000 - load.join().size() - 1);
            assertThat(jar.output().lines())
                    .filteredOn(line -> line.contains("is in force"))
                    .hasSize(5);
            assertThat(jar.output()).doesNotContain("ERROR", "WARN");
        }
    }
}
