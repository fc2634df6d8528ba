package dev.sluice.client;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.springframework.http.HttpStatus;
import org.springframework.util.CollectionUtils;
import org.springframework.web.reactive.function.BodyInserters;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.reactive.function.client.WebClientRequestException;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;
import tools.jackson.databind.json.JsonMapper;

/** Calls a gateway's admin API. A call that can do no harm if it is repeated is tried again after a lost reply or a 503. */
final class RemoteQuotas extends Quotas {
    private static final Retry A_FEW_TIMES = Retry.backoff(4, Duration.ofMillis(250))
            .filter(error -> error instanceof QuotaException refusal
                    ? refusal.status() == HttpStatus.SERVICE_UNAVAILABLE.value()
                    : error instanceof WebClientRequestException || error instanceof IOException)
            .onRetryExhaustedThrow((spec, signal) -> signal.failure());

    private final WebClient client;

    RemoteQuotas(WebClient client) {
        this.client = client;
    }

    @Override
    protected Mono<Grant> send(String command, Map<String, List<String>> arguments) {
        Mono<Grant> call = client.post()
                .uri("/" + command)
                .body(BodyInserters.fromFormData(CollectionUtils.toMultiValueMap(arguments)))
                .exchangeToMono(response ->
                        response.bodyToMono(String.class).defaultIfEmpty("").map(body -> read(response, body)));
        return arguments.containsKey("id") || arguments.containsKey("permit") ? call.retryWhen(A_FEW_TIMES) : call;
    }

    private static Grant read(ClientResponse response, String body) {
        int status = response.statusCode().value();
        Duration retryAfter = QuotaHint.retryAfter(response.headers().asHttpHeaders());
        if (response.headers().header("X-Sluice-Admin").isEmpty()) {
            throw new QuotaException(
                    status, "The answer is a " + status + ", and not from Sluice's admin API.", retryAfter);
        }
        if (status != HttpStatus.OK.value()) {
            throw new QuotaException(
                    status, JsonMapper.shared().readTree(body).path("detail").asString(""), retryAfter);
        }
        return JsonMapper.shared().readValue(body, Grant.class);
    }
}
