package dev.sluice.testing;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.JWSObject;
import com.nimbusds.jose.Payload;
import com.nimbusds.jose.crypto.RSASSASigner;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jose.jwk.gen.RSAKeyGenerator;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import reactor.core.publisher.Mono;

/** An identity provider on a real port. */
public final class Issuer implements AutoCloseable {

    private final Upstream server = new Upstream();
    private final RSAKey key;

    public Issuer() {
        try {
            key = new RSAKeyGenerator(2048).keyID("one").generate();
        } catch (JOSEException e) {
            throw new IllegalStateException(e);
        }
        answer(true);
    }

    public void answer(boolean up) {
        server.answer((request, response) -> response.status(up ? 200 : 503)
                .sendString(Mono.just(
                        request.uri().equals("/keys")
                                ? new JWKSet(key).toString()
                                : "{\"jwks_uri\": \"" + url() + "/keys\"}")));
    }

    public String url() {
        return server.url();
    }

    public int requests() {
        return server.seen().size();
    }

    /** An Authorization header for a token with these claims, given as name, value, name, value. */
    public String bearer(Object... claims) {
        Map<String, Object> payload = new HashMap<>(
                Map.of("iss", url(), "aud", "api", "exp", Instant.now().getEpochSecond() + 3600));
        for (int i = 0; i < claims.length; i += 2) {
            payload.put((String) claims[i], claims[i + 1]);
        }
        JWSObject token = new JWSObject(
                new JWSHeader.Builder(JWSAlgorithm.RS256)
                        .keyID(key.getKeyID())
                        .type(new JOSEObjectType("at+jwt"))
                        .build(),
                new Payload(payload));
        try {
            token.sign(new RSASSASigner(key));
        } catch (JOSEException e) {
            throw new IllegalStateException(e);
        }
        return "Authorization: Bearer " + token.serialize();
    }

    @Override
    public void close() {
        server.close();
    }
}
