package dev.sluice.internal.identity;

import static java.util.Objects.requireNonNull;

import com.nimbusds.jose.jwk.JWKSet;
import dev.sluice.internal.time.BackgroundScheduler;
import java.net.URI;
import java.text.ParseException;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;

/**
 * The issuer's public keys, fetched in the background. No request waits for the issuer, and no flood of tokens with
 * invented key ids reaches it. While it is away, the keys last seen stay in use.
 */
final class JwkSetPoller implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(JwkSetPoller.class);

    private static final Duration BETWEEN_FETCHES = Duration.ofSeconds(30);
    private static final Duration AFTER_A_FAILURE = Duration.ofSeconds(2);
    private static final Duration DEADLINE = Duration.ofSeconds(10);

    private final JwtSettings settings;
    private final WebClient client = WebClient.create();
    private final Disposable.Composite polling = Disposables.composite();
    private volatile JWKSet keys = new JWKSet();
    private volatile boolean failing;
    private volatile long fetchedNanos;

    JwkSetPoller(JwtSettings settings) {
        this.settings = settings;
    }

    /** Blocks for the first attempt, but does not fail with it. */
    void start(BackgroundScheduler scheduler) {
        fetch().block();
        polling.add(scheduler.repeat("JWT keys", AFTER_A_FAILURE, () -> {
            if (failing || System.nanoTime() - fetchedNanos >= BETWEEN_FETCHES.toNanos()) {
                fetch().block();
            }
        }));
    }

    JWKSet current() {
        return keys;
    }

    private Mono<Void> fetch() {
        return Mono.justOrEmpty(settings.jwkSetUri())
                .switchIfEmpty(Mono.defer(this::discover))
                .flatMap(this::get)
                .map(JwkSetPoller::parse)
                .timeout(DEADLINE)
                .doOnNext(fetched -> {
                    keys = fetched;
                    fetchedNanos = System.nanoTime();
                    if (failing) {
                        log.info("The keys for JWTs can be fetched again");
                    }
                    failing = false;
                })
                .doOnError(error -> {
                    if (!failing) {
                        log.warn(
                                "The keys for JWTs cannot be fetched ({}); a token under a key not seen before counts as anonymous",
                                error.getMessage());
                    }
                    failing = true;
                })
                .then()
                .onErrorComplete();
    }

    /** Finds the URL of the keys, by OpenID Connect or else by RFC 8414. */
    private Mono<String> discover() {
        String issuer = requireNonNull(settings.issuerUri()).replaceFirst("/$", "");
        return get(issuer + "/.well-known/openid-configuration")
                .onErrorResume(error ->
                        get(issuer.replaceFirst("(?<=[^/:])(?=/|$)", "/.well-known/oauth-authorization-server")))
                .map(json ->
                        JsonMapper.shared().readTree(json).required("jwks_uri").asString());
    }

    private Mono<String> get(String url) {
        return Mono.defer(() -> client.get()
                .uri(URI.create(url))
                .retrieve()
                .bodyToMono(String.class)
                .single());
    }

    private static JWKSet parse(String json) {
        try {
            return JWKSet.parse(json);
        } catch (ParseException e) {
            throw new IllegalArgumentException("not a JWK set", e);
        }
    }

    @Override
    public void close() {
        polling.dispose();
    }
}
