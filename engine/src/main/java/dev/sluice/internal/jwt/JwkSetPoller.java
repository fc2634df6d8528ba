package dev.sluice.internal.jwt;

import static java.util.Objects.requireNonNull;

import com.nimbusds.jose.jwk.JWKSet;
import dev.sluice.internal.limiter.LocalLimit;
import dev.sluice.internal.outbound.OutboundHttp;
import dev.sluice.internal.time.BackgroundScheduler;
import java.net.URI;
import java.text.ParseException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.client.reactive.ReactorClientHttpConnector;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.netty.http.client.HttpClientRequest;
import reactor.netty.http.client.HttpClientResponse;
import reactor.netty.resources.ConnectionProvider;
import tools.jackson.databind.json.JsonMapper;

/**
 * The issuer's public keys, fetched in the background, and at a bounded rate for tokens under a key that is not among
 * them. While the issuer is away, the keys last seen stay in use.
 */
final class JwkSetPoller implements JwtKeys {

    private static final Logger log = LoggerFactory.getLogger(JwkSetPoller.class);
    private static final Duration FETCH_INTERVAL = Duration.ofSeconds(30);
    private static final Duration AFTER_A_FAILURE = Duration.ofSeconds(2);
    private static final Duration DEADLINE = Duration.ofSeconds(10);
    private static final Duration MAX_WAIT = Duration.ofSeconds(2);

    private record KeySet(String json, List<PublicJwtKey> keys) {}

    private final JwtSettings settings;
    private final Scheduler timers = OutboundHttp.timers();

    /** The fetches that tokens can cause, since anyone can invent a key's id. */
    private final LocalLimit refreshes;

    private final WebClient client = WebClient.builder()
            .clientConnector(new ReactorClientHttpConnector(OutboundHttp.client(ConnectionProvider.newConnection())
                    .followRedirect(JwkSetPoller::isSafeRedirect)))
            .build();
    private CompletableFuture<?> refreshing = CompletableFuture.completedFuture(true);
    private volatile KeySet latest = new KeySet("", List.of());

    private volatile boolean failing;
    private volatile long fetchedNanos;

    JwkSetPoller(JwtSettings settings, LongSupplier clock) {
        this.settings = settings;
        this.refreshes = new LocalLimit(1, Duration.ofSeconds(3), 3, clock);
    }

    /** Blocks for the first attempt, but does not fail with it. */
    JwkSetPoller start(BackgroundScheduler scheduler) {
        fetch().block();
        scheduler.repeat("JWT keys", AFTER_A_FAILURE, () -> {
            if (failing || System.nanoTime() - fetchedNanos >= FETCH_INTERVAL.toNanos()) {
                fetch().block();
            }
        });
        return this;
    }

    @Override
    public List<PublicJwtKey> current() {
        return latest.keys();
    }

    /** Fetches the keys, or joins a fetch that another token has caused. Nobody waits for an issuer that is failing. */
    @Override
    public synchronized Mono<Void> refresh(List<PublicJwtKey> tried) {
        if (!failing && refreshing.isDone() && current().equals(tried) && refreshes.waitMicros("") == 0) {
            refreshes.charge("");
            refreshing = Mono.fromFuture(fetch().toFuture(), true)
                    .timeout(MAX_WAIT, Mono.empty(), timers)
                    .toFuture();
        }
        return Mono.fromFuture(refreshing, true).then();
    }

    private Mono<Void> fetch() {
        return Mono.justOrEmpty(settings.jwkSetUri())
                .switchIfEmpty(Mono.defer(this::discover))
                .flatMap(this::get)
                .timeout(DEADLINE, timers)
                .doOnNext(fetched -> {
                    // Keys that are read again would not be equal, and every token would be verified again.
                    KeySet known = latest;
                    latest = fetched.equals(known.json()) ? known : new KeySet(fetched, parse(fetched));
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
                .onStatus(
                        HttpStatusCode::is3xxRedirection,
                        response -> Mono.error(new IllegalStateException("a redirect away from https")))
                .bodyToMono(String.class)
                .single());
    }

    /** Whether a response is a redirect that may be followed. Keys that come in clear text could be anyone's. */
    private static boolean isSafeRedirect(HttpClientRequest request, HttpClientResponse response) {
        String location = response.responseHeaders().get(HttpHeaders.LOCATION);
        return response.status().code() / 100 == 3
                && location != null
                && !(String.valueOf(request.resourceUrl()).startsWith("https:") && location.matches("(?i)\\s*http:.*"));
    }

    private static List<PublicJwtKey> parse(String json) {
        try {
            return JWKSet.parse(json).getKeys().stream()
                    .flatMap(jwk -> PublicJwtKey.of(jwk).stream())
                    .toList();
        } catch (ParseException e) {
            throw new IllegalArgumentException("not a JWK set", e);
        }
    }
}
