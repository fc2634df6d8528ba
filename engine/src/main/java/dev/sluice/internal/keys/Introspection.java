package dev.sluice.internal.keys;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Interner;
import dev.sluice.internal.outbound.HttpUrls;
import dev.sluice.internal.outbound.OutboundHttp;
import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.net.URI;
import java.net.URLEncoder;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.http.client.reactive.ReactorClientHttpConnector;
import org.springframework.web.reactive.function.BodyInserters;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.reactive.function.client.WebClientRequestException;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;
import reactor.netty.resources.ConnectionProvider;
import reactor.util.retry.Retry;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.json.JsonMapper;

/** Asks a key service about a key, as RFC 7662 has it. */
public final class Introspection implements AutoCloseable {

    static final int MAX_CONNECTIONS = 80;

    private static final int MAX_ANSWER_SIZE = 64 * 1024;
    private static final int LENGTH_OF_A_MADE_UP_ID = 12;

    /** Of two values for one member, nobody can tell which is meant. */
    private static final ObjectReader JSON =
            JsonMapper.shared().readerFor(Map.class).with(StreamReadFeature.STRICT_DUPLICATE_DETECTION);

    /**
     * What an active key stands for.
     *
     * @param expires in microseconds since the Unix epoch
     */
    record Grant(Caller caller, long expires) {}

    private final ConnectionProvider connections =
            OutboundHttp.pool("sluice-keys").maxConnections(MAX_CONNECTIONS).build();

    private final Interner<String> names = Interner.newWeakInterner();
    private final Interner<List<OwnNumbers.Term>> terms = Interner.newWeakInterner();
    private final URI url;
    private final WebClient client;
    private final Claims claims;
    private final TokenValidity validity;

    /** Takes the audiences of which an answer has to name one; none for any. */
    public Introspection(IntrospectionSettings settings, Claims claims, List<String> audiences, TimeSource clock) {
        this.url = HttpUrls.parse(settings.introspectionUri(), IntrospectionSettings.PREFIX + ".introspection-uri");
        this.claims = claims;
        this.validity = new TokenValidity(audiences, clock::micros);
        HttpClient http = OutboundHttp.client(connections);
        http.warmup().block();
        this.client = WebClient.builder()
                .clientConnector(new ReactorClientHttpConnector(http))
                .codecs(codecs -> codecs.defaultCodecs().maxInMemorySize(MAX_ANSWER_SIZE))
                .defaultHeaders(headers -> {
                    headers.setAccept(List.of(MediaType.APPLICATION_JSON));
                    if (!settings.clientId().isBlank()) {
                        headers.setBasicAuth(
                                URLEncoder.encode(settings.clientId().strip(), UTF_8),
                                URLEncoder.encode(settings.clientSecret().strip(), UTF_8));
                    }
                })
                .build();
    }

    /** The grant; empty if the key is not active. A connection that fails is tried once more, as the service may have closed it. */
    Mono<Grant> ask(String key) {
        return client.post()
                .uri(url)
                .body(BodyInserters.fromFormData("token", key))
                .exchangeToMono(response -> response.statusCode().is2xxSuccessful()
                        ? response.bodyToMono(byte[].class)
                        : Mono.error(
                                new BadAnswer("status " + response.statusCode().value())))
                .retryWhen(Retry.max(1)
                        .filter(WebClientRequestException.class::isInstance)
                        .onRetryExhaustedThrow((spec, signal) -> signal.failure()))
                .defaultIfEmpty(new byte[0])
                .mapNotNull(json -> grantIn(membersOf(json), key));
    }

    private static Map<String, Object> membersOf(byte[] json) {
        try {
            Map<String, Object> members = JSON.readValue(json);
            if (members != null && members.get("active") != null) {
                return members;
            }
        } catch (JacksonException notJson) {
            // Its message may quote the key.
        }
        throw new BadAnswer("an answer that is not JSON with \"active\"");
    }

    private @Nullable Grant grantIn(Map<String, Object> members, String key) {
        if (!"true".equals(Claims.text(members.get("active")))) {
            return null;
        }
        String doubt = validity.doubtAbout(members);
        if (doubt != null) {
            claims.warn().accept("A key that the key service calls active is treated as unknown: " + doubt);
            return null;
        }
        Caller caller = claims.ownerOfAKey(members);

        String tenant = caller.tenant();
        if (tenant == null && caller.user() == null) {
            claims.warn()
                    .accept(
                            "The key service names no tenant for an active key, so nobody is billed for it; see sluice.jwt.tenant-claim");
        }

        return new Grant(
                new Caller(
                        tenant == null ? null : names.intern(tenant),
                        names.intern(caller.plan()),
                        idOf(members, key),
                        caller.user(),
                        caller.timeZone(),
                        caller.billingDay(),
                        caller.team() == null ? null : names.intern(caller.team()),
                        OwnNumbers.of(caller).sharing(terms::intern)),
                TokenValidity.expiryOf(members));
    }

    /** An OAuth app has one {@code client_id} for all of its users. A service that names a key's owner can say with {@code key_id} that the id is the key's alone. */
    private static String idOf(Map<String, Object> members, String key) {
        String own = Claims.text(members.get("key_id"));
        String app = Claims.text(members.get("client_id"));
        String user = Claims.text(members.get(Claims.text(members.get("sub")) == null ? "username" : "sub"));
        if (own != null || app == null) {
            return own != null ? own : Digests.ofKey(key).substring(0, LENGTH_OF_A_MADE_UP_ID);
        }
        return user == null || user.equals(app) ? app : ApiKey.idOf(app, user);
    }

    @Override
    public void close() {
        connections.dispose();
    }

    /** The service answered, but not about the key. The message has nothing of what it sent. */
    static final class BadAnswer extends RuntimeException {
        BadAnswer(String what) {
            super(what, null, false, false);
        }
    }
}
