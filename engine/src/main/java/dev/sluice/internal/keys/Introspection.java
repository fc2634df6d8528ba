package dev.sluice.internal.keys;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Interner;
import dev.sluice.internal.outbound.HttpUrls;
import dev.sluice.internal.outbound.OutboundHttp;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.request.Caller;
import java.net.URI;
import java.net.URLEncoder;
import java.util.Collections;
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
import tools.jackson.databind.json.JsonMapper;

/** Asks a key service about a key, as RFC 7662 has it. */
public final class Introspection implements AutoCloseable {

    static final int MAX_CONNECTIONS = 80;

    private static final int MAX_ANSWER_SIZE = 64 * 1024;
    private static final int LENGTH_OF_A_MADE_UP_ID = 12;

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
    private final List<String> audiences;

    /** Takes the audiences of which an answer that names any has to name one; none for any. */
    public Introspection(IntrospectionSettings settings, Claims claims, List<String> audiences) {
        this.url = HttpUrls.parse(settings.introspectionUri(), IntrospectionSettings.PREFIX + ".introspection-uri");
        this.claims = claims;
        this.audiences = audiences;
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

    @SuppressWarnings("unchecked")
    private static Map<String, Object> membersOf(byte[] json) {
        try {
            Map<String, Object> members = JsonMapper.shared().readValue(json, Map.class);
            if (members != null && members.get("active") != null) {
                return members;
            }
        } catch (JacksonException notJson) {
            // Its message may quote the key.
        }
        throw new BadAnswer("an answer that is not JSON with \"active\"");
    }

    private @Nullable Grant grantIn(Map<String, Object> members, String key) {
        Object audience = members.get("aud");
        boolean isForOthers = audience != null
                && !audiences.isEmpty()
                && Collections.disjoint(audiences, audience instanceof List<?> list ? list : List.of(audience));
        if (!"true".equals(Claims.text(members.get("active"))) || isForOthers) {
            return null;
        }
        Caller caller = claims.ownerOfAKey(members);
        String id = Claims.text(members.get("client_id"));
        String tenant = caller.tenant();
        if (tenant == null && caller.user() == null) {
            claims.warn()
                    .accept(
                            "The key service names no tenant for an active key, so nobody is billed for it; see sluice.jwt.tenant-claim");
        }
        String expires = requireNonNullElse(Claims.text(members.get("exp")), "");
        return new Grant(
                new Caller(
                        tenant == null ? null : names.intern(tenant),
                        names.intern(caller.plan()),
                        id != null ? id : Digests.ofKey(key).substring(0, LENGTH_OF_A_MADE_UP_ID),
                        caller.user(),
                        caller.timeZone(),
                        caller.billingDay(),
                        caller.team() == null ? null : names.intern(caller.team()),
                        OwnNumbers.of(caller).sharing(terms::intern)),
                expires.matches("\\d+(\\.\\d+(E\\d+)?)?")
                        ? (long) (Double.parseDouble(expires) * 1e6)
                        : Long.MAX_VALUE);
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
