package dev.sluice.internal.events;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.outbound.HttpUrls;
import dev.sluice.internal.outbound.OutboundHttp;
import io.netty.handler.codec.DateFormatter;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Base64;
import java.util.Date;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.netty.http.client.HttpClient;
import reactor.netty.resources.ConnectionProvider;

/** Posts events to one URL, signed as the Standard Webhooks specification has it. */
public final class Webhook implements Receiver, AutoCloseable {
    private static final String ALGORITHM = "HmacSHA256";
    private static final int MIN_SECRET_LENGTH = 24;
    private static final Duration DEADLINE = Duration.ofSeconds(15);

    private final ConnectionProvider connections =
            OutboundHttp.pool("sluice-events").maxConnections(Outbox.AT_ONCE).build();
    private final HttpClient client = OutboundHttp.client(connections);
    private final URI url;
    private final SecretKeySpec key;
    private final InstantSource clock;
    /** Throws an {@link IllegalArgumentException} if the URL or the secret is none. */
    public Webhook(String url, String secret, InstantSource clock) {
        this.url = HttpUrls.parse(url, "sluice.events.url");
        this.key = keyOf(secret.strip().replaceFirst("^whsec_", ""));
        this.clock = clock;
    }

    /** The signature of a payload, at a time in Unix seconds. */
    String signature(String id, String time, String json) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            return "v1,"
                    + Base64.getEncoder()
                            .encodeToString(
                                    mac.doFinal(String.join(".", id, time, json).getBytes(UTF_8)));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every Java runtime has HMAC with SHA-256", e);
        }
    }

    @Override
    public Mono<Answer> post(String id, String json) {
        return Mono.defer(() -> send(id, json))
                .subscribeOn(Schedulers.boundedElastic())
                .timeout(DEADLINE, OutboundHttp.timers())
                .onErrorResume(error -> Mono.just(new Answer(0, error.getClass().getSimpleName(), Duration.ZERO)));
    }

    private Mono<Answer> send(String id, String json) {
        String time = Long.toString(clock.instant().getEpochSecond());
        String signature = signature(id, time, json);
        return client.headers(headers -> headers.set("Content-Type", "application/json")
                        .set("webhook-id", id)
                        .set("webhook-timestamp", time)
                        .set("webhook-signature", signature))
                .post()
                .uri(url)
                .send((request, out) -> out.sendByteArray(Mono.just(json.getBytes(UTF_8))))
                .responseSingle((response, body) -> Mono.just(new Answer(
                        response.status().code(),
                        "status " + response.status().code(),
                        retryAfter(response.responseHeaders()
                                .get("Retry-After", "")
                                .strip()))));
    }

    /** Seconds or a date; zero if it is neither. */
    private Duration retryAfter(String value) {
        Date date = DateFormatter.parseHttpDate(value);
        return value.matches("\\d{1,9}")
                ? Duration.ofSeconds(Long.parseLong(value))
                : date == null ? Duration.ZERO : Duration.between(clock.instant(), date.toInstant());
    }

    private static SecretKeySpec keyOf(String base64) {
        boolean isBase64 = base64.matches("([A-Za-z0-9+/]{4})*+([A-Za-z0-9+/]{2}(==)?|[A-Za-z0-9+/]{3}=?)?");
        byte[] bytes = isBase64 ? Base64.getDecoder().decode(base64) : new byte[0];
        if (bytes.length < MIN_SECRET_LENGTH) {
            throw new IllegalArgumentException(
                    "sluice.events.secret: expected whsec_ and at least 24 bytes in Base64, as from: echo whsec_$(openssl rand -base64 32)");
        }
        return new SecretKeySpec(bytes, ALGORITHM);
    }

    @Override
    public void close() {
        connections.dispose();
    }
}
