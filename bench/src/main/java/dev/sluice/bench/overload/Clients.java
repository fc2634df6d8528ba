package dev.sluice.bench.overload;

import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;
import reactor.netty.resources.ConnectionProvider;

/** Open-loop load: requests arrive at random times, whatever has become of the earlier ones. */
final class Clients {

    /** One request. Its status is 0 if its client gave up, and its times count from when it was due. */
    record Call(Tenant tenant, double second, int status, double millis) {

        boolean isServed() {
            return status == 200;
        }

        boolean isTurnedAway() {
            return status == 429 || status == 503;
        }
    }

    private Clients() {}

    /** Offers a trial's load for so many seconds, spread over the URLs, and waits for the last client. */
    static List<Call> offer(Trial trial, WorkerPool upstream, List<String> urls, int seconds)
            throws InterruptedException {
        ConnectionProvider connections = ConnectionProvider.builder(trial.name())
                .maxConnections(20_000)
                .lifo()
                .build();
        HttpClient client = HttpClient.create(connections).disableRetry(true);
        Queue<Call> calls = new ConcurrentLinkedQueue<>();
        Random random = new Random(1);
        long start = System.nanoTime();
        double second = 0;
        while (second < seconds) {
            long due = start + (long) (second * 1e9);
            LockSupport.parkNanos(due - System.nanoTime());
            upstream.adjust(second);
            Tenant tenant = Tenant.pick(trial.load().at(second), random);
            double arrival = second;
            client.headers(headers -> headers.set("X-API-Key", tenant.name()))
                    .get()
                    .uri(urls.get(random.nextInt(urls.size())))
                    .responseSingle((response, body) ->
                            body.then(Mono.just(response.status().code())))
                    .timeout(trial.load().patience().minusNanos(System.nanoTime() - due), Mono.just(0))
                    .onErrorReturn(0)
                    .subscribe(status -> calls.add(new Call(tenant, arrival, status, (System.nanoTime() - due) / 1e6)));
            second += random.nextExponential() / trial.capacity() / trial.load().at(second);
        }
        Thread.sleep(trial.load().patience().plusSeconds(1).toMillis());
        connections.disposeLater().block();
        return List.copyOf(calls);
    }
}
