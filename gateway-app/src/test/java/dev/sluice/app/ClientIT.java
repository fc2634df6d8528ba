package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.client.PoliteFilter;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class ClientIT {
    record Run(List<Integer> statuses, int refusals, Duration took) {}

    @TempDir
    Path directory;

    @Test
    void twentyTasksGetThroughWithHardlyARefusal() throws IOException {
        Run run = callAt20PerSecond(directory, 80);

        assertThat(run.statuses()).hasSize(80).containsOnly(200);
        assertThat(run.refusals()).isLessThanOrEqualTo(5);
    }

    /** From 20 tasks, after some calls that the limit does not cover have warmed both sides up. */
    static Run callAt20PerSecond(Path directory, int calls) throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), "ip: {edge: {match: /api, limit: 20/s}}");
        try (Upstream upstream = new Upstream();
                Jar jar = Jar.run(directory, "--upstream", upstream.url(), "--policies", ".")) {
            WebClient plain = WebClient.create(jar.client().url());
            Flux.range(0, 200)
                    .flatMap(i -> plain.get().uri("/warm-up").retrieve().toBodilessEntity(), 20)
                    .blockLast();
            AtomicInteger attempts = new AtomicInteger();
            WebClient polite = plain.mutate()
                    .filter(PoliteFilter.create())
                    .filter((request, next) -> next.exchange(request).doOnNext(response -> attempts.incrementAndGet()))
                    .build();

            long start = System.nanoTime();
            List<Integer> statuses = Flux.range(0, calls)
                    .flatMap(
                            i -> polite.get()
                                    .uri("/api")
                                    .exchangeToMono(response ->
                                            Mono.just(response.statusCode().value())),
                            20)
                    .collectList()
                    .block();
            return new Run(statuses, attempts.get() - calls, Duration.ofNanos(System.nanoTime() - start));
        }
    }
}
