package dev.sluice.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Signature;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.json.JsonMapper;

/** Makes up what the contenders with JWTs and with TLS need. */
final class Credentials {
    static final String TOKENS = "tokens";
    static final String PASSWORD = "benchmark";

    private Credentials() {}

    /** Writes a token for each client, and gives the file with the key that verifies them. */
    static Path writeTokens(Path directory) throws IOException {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
            generator.initialize(2048);
            KeyPair keys = generator.generateKeyPair();
            Signature signature = Signature.getInstance("SHA256withRSA");
            signature.initSign(keys.getPrivate());
            List<String> tokens = new ArrayList<>();
            for (int client = 0; client < Workload.CLIENTS; client++) {
                Map<String, Object> claims = Map.of(
                        "sub",
                        "u" + client,
                        "aud",
                        "bench",
                        "tenant",
                        "t" + client / Workload.KEYS_EACH,
                        "plan",
                        "pro",
                        "exp",
                        Instant.now().plus(Duration.ofDays(1)).getEpochSecond());
                String signed = encoded(JsonMapper.shared().writeValueAsBytes(Map.of("alg", "RS256"))) + "."
                        + encoded(JsonMapper.shared().writeValueAsBytes(claims));
                signature.update(signed.getBytes(UTF_8));
                tokens.add(signed + "." + encoded(signature.sign()));
            }
            Files.write(directory.resolve(TOKENS), tokens);
            return Files.writeString(
                    directory.resolve("issuer.pem"),
                    "-----BEGIN PUBLIC KEY-----\n"
                            + Base64.getMimeEncoder()
                                    .encodeToString(keys.getPublic().getEncoded()) + "\n-----END PUBLIC KEY-----\n");
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    static Path writeKeyStore(Path directory) throws IOException {
        Path file = directory.resolve("server.p12");
        new ProcessBuilder(
                        Contender.jdkTool("keytool"),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=localhost",
                        "-keystore",
                        file.toString(),
                        "-storepass",
                        PASSWORD)
                .start()
                .onExit()
                .join();
        return file;
    }

    private static String encoded(byte[] bytes) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }
}
