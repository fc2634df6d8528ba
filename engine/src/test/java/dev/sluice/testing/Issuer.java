package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.OctetKeyPair;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jose.util.Base64URL;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Signature;
import java.security.interfaces.ECPublicKey;
import java.security.interfaces.RSAPublicKey;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;

/** An identity provider on a real port. Its keys are at /keys, and /moved redirects there. */
public final class Issuer implements AutoCloseable {

    private static final int KEYS_OF_A_KIND = 5;

    /** Issuers take these keys in turn, since an RSA key is slow to make. */
    private static final Map<String, KeyPair> KEYS = new ConcurrentHashMap<>();

    private static final AtomicInteger ROTATIONS = new AtomicInteger();

    private final Upstream server = new Upstream();
    private final String type;
    private volatile String algorithm;
    private volatile String keyId;
    private volatile KeyPair key;

    public Issuer() {
        this("at+jwt");
    }

    /** Takes the type that its tokens name in their header. */
    public Issuer(String type) {
        this.type = type;
        rotate("RS256");
        answer(true);
    }

    /** Replaces its key with one for RS256, ES256 or EdDSA. */
    public Issuer rotate(String next) {
        key = KEYS.computeIfAbsent(next + ROTATIONS.getAndIncrement() % KEYS_OF_A_KIND, unused -> generate(next));
        algorithm = next;
        keyId = UUID.randomUUID().toString();
        return this;
    }

    private static KeyPair generate(String algorithm) {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance(
                    Map.of("RS256", "RSA", "ES256", "EC", "EdDSA", "Ed25519").get(algorithm));
            generator.initialize(
                    Map.of("RS256", 2048, "ES256", 256, "EdDSA", 255).get(algorithm));
            return generator.generateKeyPair();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    public void answer(boolean up) {
        server.answer((request, response) -> request.uri().equals("/moved")
                ? response.sendRedirect("/keys")
                : response.status(up ? 200 : 503)
                        .sendString(Mono.just(
                                request.uri().equals("/keys")
                                        ? new JWKSet(jwk()).toString()
                                        : "{\"jwks_uri\": \"" + url() + "/keys\"}")));
    }

    public String url() {
        return server.url();
    }

    public int requests() {
        return server.seen().size();
    }

    public String pem() {
        return "-----BEGIN PUBLIC KEY-----\r\n"
                + Base64.getMimeEncoder().encodeToString(key.getPublic().getEncoded())
                + "\r\n-----END PUBLIC KEY-----\r\n";
    }

    /** An Authorization header for a token with these claims, given as name, value, name, value. */
    public String bearer(Object... claims) {
        Map<String, Object> payload = new HashMap<>(
                Map.of("iss", url(), "aud", "api", "exp", Instant.now().getEpochSecond() + 3600));
        for (int i = 0; i < claims.length; i += 2) {
            payload.put((String) claims[i], claims[i + 1]);
        }
        String signed = Stream.of(Map.of("alg", algorithm, "kid", keyId, "typ", type), payload)
                .map(part -> Base64URL.encode(JsonMapper.shared().writeValueAsBytes(part))
                        .toString())
                .collect(Collectors.joining("."));
        try {
            Signature signature = Signature.getInstance(
                    Map.of("RS256", "SHA256withRSA", "ES256", "SHA256withECDSAinP1363Format", "EdDSA", "EdDSA")
                            .get(algorithm));
            signature.initSign(key.getPrivate());
            signature.update(signed.getBytes(UTF_8));
            return "Authorization: Bearer " + signed + "." + Base64URL.encode(signature.sign());
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private JWK jwk() {
        byte[] x509 = key.getPublic().getEncoded();
        return switch (algorithm) {
            case "RS256" ->
                new RSAKey.Builder((RSAPublicKey) key.getPublic()).keyID(keyId).build();
            case "ES256" ->
                new ECKey.Builder(Curve.P_256, (ECPublicKey) key.getPublic())
                        .keyID(keyId)
                        .build();
            default ->
                new OctetKeyPair.Builder(
                                Curve.Ed25519,
                                Base64URL.encode(Arrays.copyOfRange(x509, x509.length - 32, x509.length)))
                        .keyID(keyId)
                        .build();
        };
    }

    @Override
    public void close() {
        server.close();
    }
}
