package dev.sluice.filter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Issuer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class TokensOverHttpTest {

    private static final String JWT = "spring.security.oauth2.resourceserver.jwt.";
    private static final String PLATFORM = """
            plans:
              anonymous: {daily: 20/d}
              member: {daily: {limit: 100/d, by: user}}
              pro: {daily: {limit: 500/d, by: tenant}}
              gold: {daily: {limit: 900/d, by: user}}
            """;

    @AutoClose
    static final Issuer issuer = new Issuer();

    @AutoClose
    static final Issuer stranger = new Issuer();

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .set(
                    JWT + "issuer-uri=" + issuer.url(),
                    JWT + "audiences=api",
                    "sluice.jwt.tenant-claim=org",
                    "sluice.jwt.default-plan=member")
            .policy("platform.yaml", PLATFORM)
            .tenant("acme", "gold", "key")
            .policyRoute()
            .start();

    @Test
    void aSubjectIsOneUserWhateverItsToken() {
        assertThat(Stream.of(
                        send(issuer.bearer("sub", "ana", "jti", "1")),
                        send(issuer.bearer("sub", "ana", "jti", "2")),
                        send(issuer.bearer("sub", "bo"))))
                .map(reply -> reply.remaining("daily"))
                .containsExactly(99L, 98L, 99L);
    }

    @Test
    void claimsNameTheTenantAndThePlan() {
        assertThat(send(issuer.bearer("sub", "a", "org", 42, "plan", "Pro")).remaining("daily"))
                .isEqualTo(499);
        assertThat(send(issuer.bearer("sub", "b", "org", "42", "plan", "pro")).remaining("daily"))
                .isEqualTo(498);
        assertThat(send(issuer.bearer("sub", "c", "plan", "unheard-of")).number("RateLimit-Limit"))
                .isEqualTo(100);
        assertThat(send(issuer.bearer("sub", "d", "org", "acme", "plan", "pro")).number("RateLimit-Limit"))
                .as("the tenant's file")
                .isEqualTo(900);
    }

    @Test
    void besideAKnownKeyATokenNamesOnlyTheUser() {
        assertThat(Stream.of("x", "x", "y"))
                .map(user -> send("X-API-Key: key", issuer.bearer("sub", user, "plan", "pro", "org", "other"))
                        .remaining("daily"))
                .containsExactly(899L, 898L, 899L);
    }

    @Test
    void aTokenThatFailsVerificationIsAnonymousAndCounted() {
        String unsigned = Stream.of(
                        "{\"alg\":\"none\"}", "{\"sub\":\"ana\",\"aud\":\"api\",\"iss\":\"" + issuer.url() + "\"}", "")
                .map(part -> Base64.getUrlEncoder().withoutPadding().encodeToString(part.getBytes(UTF_8)))
                .collect(joining("."));

        assertThat(Stream.of(
                        stranger.bearer("sub", "ana", "iss", issuer.url()),
                        issuer.bearer("sub", "ana", "exp", 1_000_000),
                        issuer.bearer("sub", "ana", "iss", stranger.url()),
                        issuer.bearer("sub", "ana", "aud", "another-api"),
                        issuer.bearer("plan", "pro"),
                        "Authorization: Bearer " + unsigned,
                        "Authorization: Bearer a.b.c",
                        "Authorization: Bearer bnVsbA..",
                        "Authorization: Bearer .."))
                .map(header -> send(header).remaining("daily"))
                .containsExactly(19L, 18L, 17L, 16L, 15L, 14L, 13L, 12L, 11L);
        assertThat(stranger.requests()).isZero();
    }

    @Test
    void aRememberedTokenEndsWithItsTimeOrItsKey() throws IOException {
        try (Issuer rotating = new Issuer();
                TestGateway own = new TestGateway()) {
            Client client = own.set(JWT + "jwk-set-uri=" + rotating.url() + "/keys", "sluice.jwt.audiences=any")
                    .policy("platform.yaml", PLATFORM)
                    .policyRoute()
                    .start()
                    .client();
            ToLongFunction<String> limitOf =
                    token -> client.with(token).send("GET /").number("RateLimit-Limit");
            String lasting = rotating.bearer("sub", "ana", "plan", "gold");
            assertThat(limitOf.applyAsLong(lasting)).isEqualTo(900);

            String ending = rotating.bearer(
                    "sub", "bo", "plan", "gold", "exp", Instant.now().getEpochSecond() - 56);
            assertThat(limitOf.applyAsLong(ending)).isEqualTo(900);
            await().until(() -> limitOf.applyAsLong(ending) == 20);

            assertThat(limitOf.applyAsLong(rotating.rotate("ES256").bearer("sub", "cy", "plan", "gold")))
                    .isEqualTo(900);
            assertThat(limitOf.applyAsLong(lasting)).isEqualTo(20);
        }
    }

    @Test
    void twoDifferentTokensAreABadRequest() {
        assertThat(send(issuer.bearer("sub", "one"), issuer.bearer("sub", "two"))
                        .status())
                .isEqualTo(400);
    }

    @Test
    void anIssuerThatIsDownAtStartUpIsFoundLater() throws IOException {
        try (Issuer late = new Issuer();
                TestGateway waiting = new TestGateway()) {
            late.answer(false);
            waiting.set(JWT + "jwk-set-uri=" + late.url() + "/keys", JWT + "audiences=any")
                    .policy("platform.yaml", PLATFORM)
                    .policyRoute()
                    .start();
            Client client = waiting.client().with(late.bearer("sub", "ana", "plan", "gold"));
            assertThat(client.send("GET /").number("RateLimit-Limit")).isEqualTo(20);

            late.answer(true);

            await().until(() -> client.send("GET /").number("RateLimit-Limit") == 900);
            assertThat(waiting.log())
                    .filteredOn(line -> line.contains("keys for JWTs"))
                    .hasSize(2);
        }
    }

    @Test
    void aKeyThatWasRotatedAMomentAgoWorksAndInventedOnesDoNotFloodTheIssuer() throws IOException {
        try (Issuer rotating = new Issuer();
                Issuer inventor = new Issuer();
                TestGateway own = new TestGateway()) {
            Client client = own.set(JWT + "jwk-set-uri=" + rotating.url() + "/moved", "sluice.jwt.audiences=any")
                    .policy("platform.yaml", PLATFORM)
                    .policyRoute()
                    .start()
                    .client();
            for (String algorithm : List.of("EdDSA", "ES256", "RS256")) {
                Client user = client.with(
                        rotating.rotate(algorithm).bearer("sub", algorithm, "plan", "gold", "aud", "other"));
                assertThat(Client.flood(40, 40, i -> user.sendAsync("GET /")))
                        .as(algorithm)
                        .isEqualTo(Map.of(200, 40L));
            }
            int before = rotating.requests();
            Client.flood(
                    200,
                    8,
                    i -> client.with(inventor.rotate("ES256").bearer("sub", "x"))
                            .sendAsync("GET /"));
            assertThat(rotating.requests() - before).isLessThan(20);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"RS256", "ES256", "EdDSA"})
    void aPublicKeyCanComeFromAFile(String algorithm, @TempDir Path directory) throws IOException {
        try (Issuer signer = new Issuer().rotate(algorithm);
                TestGateway own = new TestGateway()) {
            Path file = Files.writeString(directory.resolve("key.pem"), signer.pem());
            Client client = own.set(JWT + "public-key-location=file:" + file, JWT + "audiences=api")
                    .policy("platform.yaml", PLATFORM)
                    .policyRoute()
                    .start()
                    .client();
            assertThat(Stream.of(
                            signer.bearer("sub", "ana", "plan", "gold"),
                            signer.rotate(algorithm).bearer("sub", "ana", "plan", "gold")))
                    .map(token -> client.with(token).send("GET /").number("RateLimit-Limit"))
                    .containsExactly(900L, 20L);
        }
    }

    private static Reply send(String... headers) {
        return gateway.client().with(headers).send("GET /");
    }
}
