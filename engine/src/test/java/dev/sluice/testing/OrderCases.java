package dev.sluice.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A limit in tokens costs the same wherever its filter stands among the others. The gateway has {@link #routes}. */
public interface OrderCases {

    /** Before the other filters, between them, after them, and after Gateway has chosen the upstream's URL. */
    List<Integer> ORDERS = List.of(-5, 2, 10, 20_000);

    List<String> FILTERS = List.of("IpRateLimit", "KeyRateLimit", "EndpointRateLimit");

    /** A route for each filter and order, to {@code ${upstream}}. */
    static List<String> routes() {
        return FILTERS.stream()
                .flatMap(filter -> ORDERS.stream()
                        .map(order ->
                                ("{id: %s%d, uri: '${upstream}', predicates: ['Header=X-Order, %1$s%2$d'], filters: ["
                                                + "'AddRequestHeader=A, b', {name: IpRateLimit, args: {name: calls, limit: 100/d}}, {name: Retry, args: {retries: 1, methods: POST}}, "
                                                + "{name: %1$s, args: {name: tokens, order: %2$d, limit: 1000000/365d, algorithm: fixed-window, cost: tokens}}]}")
                                        .formatted(filter, order)))
                .toList();
    }

    Client client();

    Upstream upstream();

    static Stream<String> orders() {
        return FILTERS.stream().flatMap(filter -> ORDERS.stream().map(order -> filter + order));
    }

    @ParameterizedTest
    @MethodSource("orders")
    default void anOrderSaysOnlyWhenADecisionIsMade(String route) {
        ModelServer models = new ModelServer(events -> events);
        AtomicInteger attempts = new AtomicInteger();
        upstream()
                .answer((request, response) -> attempts.incrementAndGet() == 2
                        ? request.receive().then(response.status(503).send())
                        : models.apply(request, response));
        Client caller = client().with("X-Order: " + route, "X-Input: 700", "X-Output: 50");

        List<Long> remaining = Stream.of(
                        "{\"max_tokens\":99}", "{\"max_tokens\":99,\"stream\":true}", "{\"max_tokens\":99}")
                .map(body -> caller.post(ModelApi.CHAT.path(), "application/json", body)
                        .remaining("tokens"))
                .toList();

        assertThat(attempts).hasValue(4);
        assertThat(models.bodies()).hasSize(3).element(1).asString().contains("max_tokens", "include_usage");
        assertThat(remaining.get(0) - remaining.get(2)).isEqualTo(2 * 750);
    }
}
