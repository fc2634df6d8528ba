package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Issuer;
import dev.sluice.testing.ModelApi;
import dev.sluice.testing.ModelServer;
import dev.sluice.testing.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class ExamplesTest {

    private static final String FORM = "application/x-www-form-urlencoded";

    @AutoClose
    final TestGateway gateway = new TestGateway().behindProxy().policyRoute();

    @Test
    void everyExampleLoadsWithoutAWarning() throws IOException {
        try (Stream<Path> examples = Files.list(Path.of("../policies/examples"))) {
            assertThat(examples)
                    .hasSize(5)
                    .allSatisfy(example ->
                            assertThat(PolicyLoader.load(example).problems()).isEmpty());
        }
    }

    @Test
    void starter() {
        try (RedisServer redis = RedisServer.started()) {
            gateway.example("starter")
                    .tenant("small", "free", "free")
                    .tenant("large", "paid", "paid")
                    .set("spring.data.redis.url=" + redis.url())
                    .start();
            Client client = gateway.client();
            Client paid = client.with("X-API-Key: paid");

            assertThat(client.with("X-API-Key: free").send("GET /api/things").remaining("hourly"))
                    .isEqualTo(99);
            assertThat(paid.send("GET /api/things").remaining("hourly")).isEqualTo(9999);
            assertThat(admitted(9, i -> client.from("198.51.100." + i).post("/api/login", FORM, "username=ana")))
                    .isEqualTo(5);
            assertThat(admitted(25, i -> client.from("192.0.2.1").post("/api/login", FORM, "username=user" + i)))
                    .isEqualTo(20);
            assertThat(admitted(5, i -> client.post("/api/password-reset", FORM, "email=ana")))
                    .isEqualTo(3);
            assertThat(admitted(6, i -> client.post("/api/otp/verify", FORM, "username=ana")))
                    .isEqualTo(5);
            assertThat(client.post("/api/otp/verify", FORM, "username=ana").number("Retry-After"))
                    .isGreaterThan(1700);
            assertThat(paid.send("GET /api/search/a").remaining("search")).isEqualTo(29);
            Reply upload = paid.post("/api/uploads", "text/plain", "x".repeat(1024));
            assertThat(List.of(upload.remaining("uploads"), upload.remaining("upload-volume")))
                    .containsExactly(2L, 500L * 1024 * 1024 - 1024);

            redis.stop();
            assertThat(client.post("/api/login", FORM, "username=bo").status()).isEqualTo(503);
            assertThat(paid.status("GET /api/search/a")).isEqualTo(200);
        }
    }

    @Test
    void githubLike() {
        try (Issuer issuer = new Issuer()) {
            gateway.example("github-like")
                    .set(
                            "spring.security.oauth2.resourceserver.jwt.issuer-uri=" + issuer.url(),
                            "sluice.jwt.audiences=api",
                            "sluice.jwt.default-plan=user")
                    .start();
            Function<String, Client> user = name -> gateway.client().with(issuer.bearer("sub", name));

            assertThat(gateway.client().send("GET /zen").remaining("hourly")).isEqualTo(59);
            assertThat(Stream.of("hourly", "concurrent", "points"))
                    .map(user.apply("reader").send("GET /zen")::remaining)
                    .containsExactly(4999L, 99L, 899L);
            assertThat(Stream.of("points", "creation-minute", "creation-hour"))
                    .map(user.apply("writer").send("POST /repos/a/b/issues")::remaining)
                    .containsExactly(895L, 79L, 499L);
            Client bot = user.apply("bot");
            assertThat(admitted(85, i -> bot.send("POST /repos/a/b/issues/1/comments")))
                    .isEqualTo(80);
        }
    }

    @Test
    void modelApi() {
        Client client = gateway.example("model-api")
                .tenant("acme", "developer", "key")
                .tenant("newcomer", "trial", "new")
                .start()
                .client();
        gateway.upstream().answer(new ModelServer(events -> events));
        BiFunction<String, String, Reply> ask = (key, model) -> client.with("X-API-Key: " + key, "X-Input: 60000")
                .post(ModelApi.CHAT.path(), "application/json", ModelApi.json("{'model':'%s'}", model));

        assertThat(ask.apply("unknown", "big-1").status()).isEqualTo(401);
        assertThat(ask.apply("key", "big-1").remaining("big-tpm")).isEqualTo(29_000);
        assertThat(ask.apply("key", "big-2").json().get("violated-policies").toString())
                .isEqualTo("[\"big-tpm\"]");
        assertThat(ask.apply("key", "small-1").remaining("budget")).isEqualTo(50_000_000 - 150_050 - 600);
        assertThat(Stream.of("small-1", "big-1"))
                .map(model -> ask.apply("new", model).status())
                .containsExactly(200, 429);
        assertThat(client.with("X-API-Key: key").status("GET /v1/models")).isEqualTo(200);
    }

    private static long admitted(int requests, IntFunction<Reply> send) {
        return IntStream.range(0, requests)
                .mapToObj(send)
                .filter(reply -> reply.status() == 200)
                .count();
    }
}
