package dev.sluice.internal.billing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.outbound.HttpUrls;
import dev.sluice.internal.outbound.OutboundHttp;
import io.micrometer.core.instrument.MeterRegistry;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Base64;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;
import reactor.netty.http.client.HttpClient;
import reactor.netty.resources.ConnectionProvider;
import reactor.util.retry.Retry;

/** Posts events to one URL, signed as the Standard Webhooks specification has it. */
public final class Webhooks implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(Webhooks.class);
    private static final String ALGORITHM = "HmacSHA256";
    private static final int MIN_SECRET_LENGTH = 24;
    private static final int MAX_WAITING = 10_000;
    private static final int AT_ONCE = 8;
    private static final Duration DEADLINE = Duration.ofSeconds(15);

    /** After about 1, 4 and 16 seconds, 1, 4 and 17 minutes, and then three times after an hour. */
    private static final Retry RETRIES = Retry.backoff(9, Duration.ofSeconds(1))
            .multiplier(4)
            .maxBackoff(Duration.ofHours(1))
            .jitter(0.25);

    private final ConnectionProvider connections = OutboundHttp.pool("sluice-events")
            .maxConnections(AT_ONCE)
            .pendingAcquireMaxCount(MAX_WAITING)
            .build();
    private final HttpClient client = OutboundHttp.client(connections).responseTimeout(DEADLINE);
    private final Set<String> waiting = ConcurrentHashMap.newKeySet();
    private final Sinks.Empty<Void> closed = Sinks.empty();
    private final URI url;
    private final SecretKeySpec key;
    private final InstantSource clock;
    private final CountedLog countedLog;
    private final MeterRegistry meters;

    /** Throws an {@link IllegalArgumentException} if the URL or the secret is none. */
    public Webhooks(String url, String secret, InstantSource clock, CountedLog countedLog, MeterRegistry meters) {
        this.url = HttpUrls.parse(url, "sluice.events.url");
        this.key = keyOf(secret.strip().replaceFirst("^whsec_", ""));
        this.clock = clock;
        this.countedLog = countedLog;
        this.meters = meters;
        Stream.of("delivered", "failed", "dropped")
                .forEach(result -> meters.counter("sluice.webhooks", "result", result));
    }

    void send(String id, String json) {
        if (waiting.size() >= MAX_WAITING) {
            drop(id, "too many are waiting");
            return;
        }
        waiting.add(id);
        Mono.defer(() -> post(id, json))
                .subscribeOn(Schedulers.boundedElastic())
                .doOnError(error -> {
                    count("failed");
                    countedLog.warn("A webhook was not taken ("
                            + (error instanceof NotTaken
                                    ? error.getMessage()
                                    : error.getClass().getSimpleName()) + "), and will be sent again");
                })
                .retryWhen(RETRIES)
                .takeUntilOther(closed.asMono())
                .doFinally(signal -> waiting.remove(id))
                .subscribe(status -> count("delivered"), error -> drop(id, "every attempt has failed"));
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

    private Mono<Integer> post(String id, String json) {
        String time = Long.toString(clock.instant().getEpochSecond());
        String signature = signature(id, time, json);
        return client.headers(headers -> headers.set("Content-Type", "application/json")
                        .set("webhook-id", id)
                        .set("webhook-timestamp", time)
                        .set("webhook-signature", signature))
                .post()
                .uri(url)
                .send((request, out) -> out.sendByteArray(Mono.just(json.getBytes(UTF_8))))
                .responseSingle((response, body) -> Mono.just(response.status().code()))
                .flatMap(status -> status / 100 == 2 ? Mono.just(status) : Mono.error(new NotTaken(status)));
    }

    private void drop(String id, String why) {
        count("dropped");
        log.warn("The webhook of the event {} is given up: {}", id, why);
    }

    private void count(String result) {
        meters.counter("sluice.webhooks", "result", result).increment();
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
        waiting.forEach(id -> drop(id, "the gateway is stopping"));
        closed.tryEmitEmpty();
        connections.dispose();
    }

    private static final class NotTaken extends RuntimeException {
        NotTaken(int status) {
            super("status " + status, null, false, false);
        }
    }
}
