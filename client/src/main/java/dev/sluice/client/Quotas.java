package dev.sluice.client;

import java.net.http.HttpClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.springframework.http.client.reactive.JdkClientHttpConnector;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Mono;

/**
 * Spends quota from work that is not an HTTP request. A host app has one as a bean, and any other program calls a gateway.
 * A refusal is a {@link QuotaException}.
 *
 * <pre>{@code
 * Quotas.at(adminUrl, token).acquire(Action.named("sms").tenant("acme").cost(40).id("job-7"));
 * }</pre>
 */
public abstract class Quotas {
    protected Quotas() {}

    /** Calls the gateway with this management address, such as {@code http://sluice-admin:8081}. */
    public static Quotas at(String adminUrl, String token) {
        return through(WebClient.builder()
                // With a pool of a fixed size, actions that wait would keep out the settlements that they wait for.
                .clientConnector(new JdkClientHttpConnector(HttpClient.newBuilder()
                        .version(HttpClient.Version.HTTP_1_1)
                        .connectTimeout(Duration.ofSeconds(5))
                        .build()))
                .baseUrl(adminUrl.replaceFirst("/+$", "") + "/actuator/sluice")
                .defaultHeaders(headers -> headers.setBearerAuth(token.strip()))
                .build());
    }

    /** Calls a gateway through a client that has the admin API's URL as its base, and sends the token. */
    public static Quotas through(WebClient client) {
        return new RemoteQuotas(client);
    }

    /** Charges an action. Under a limit with {@code wait}, the answer comes in the action's turn. */
    public final Mono<Grant> acquire(Action action) {
        return send("acquire", action.arguments());
    }

    /** Replaces an action's cost with the true one, and frees its slots. Only a permit's first settlement counts. */
    public final Mono<Grant> settle(String permit, long cost) {
        return send("settle", Map.of("permit", List.of(permit), "cost", List.of(Long.toString(cost))));
    }

    /** The same with the tokens that a call to a model has used. */
    public final Mono<Grant> settleTokens(String permit, long input, long output) {
        return send(
                "settle",
                Map.of(
                        "permit",
                        List.of(permit),
                        "input-tokens",
                        List.of(Long.toString(input)),
                        "output-tokens",
                        List.of(Long.toString(output))));
    }

    /** Frees an action's slots, and keeps its charges as they are. */
    public final Mono<Grant> settle(String permit) {
        return send("settle", Map.of("permit", List.of(permit)));
    }

    /** Settles an action that was not carried out, at no cost. Its id can then be acquired anew. */
    public final Mono<Grant> refund(String permit) {
        return send("settle", Map.of("permit", List.of(permit), "refund", List.of("true")));
    }

    /** Starts the lease of an action's in-flight slots again. */
    public final Mono<Grant> renew(String permit) {
        return send("renew", Map.of("permit", List.of(permit)));
    }

    /** Carries out a command of the admin API. */
    protected abstract Mono<Grant> send(String command, Map<String, List<String>> arguments);
}
