package dev.sluice.bench.overload;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/** An upstream with a fixed pool of threads and an unbounded queue. Like most, it serves a request whose client has left. */
final class WorkerPool implements AutoCloseable {

    private static final int PARTS_OF_A_STREAM = 5;

    private final Trial trial;
    private final ThreadPoolExecutor workers;
    private final DisposableServer server;
    private final LongAdder served = new LongAdder();
    private final LongAdder nanos = new LongAdder();

    WorkerPool(Trial trial) {
        this.trial = trial;
        this.workers = new ThreadPoolExecutor(
                trial.workers(), trial.workers(), 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>());
        this.server = HttpServer.create()
                .host("127.0.0.1")
                .handle((request, response) -> Mono.fromFuture(CompletableFuture.runAsync(this::work, workers), true)
                        .then(Mono.defer(() -> response.sendString(body()).then())))
                .bindNow();
    }

    int port() {
        return server.port();
    }

    /** What a request has really taken of a worker, in seconds. A sleep runs a little over. */
    double meanWork() {
        return nanos.sum() / 1e9 / served.sum();
    }

    /** Sets how many workers there are at this second of the trial. */
    void adjust(double second) {
        int count = workersAt(second);
        if (count < workers.getCorePoolSize()) {
            workers.setCorePoolSize(count);
            workers.setMaximumPoolSize(count);
        } else if (count > workers.getCorePoolSize()) {
            workers.setMaximumPoolSize(count);
            workers.setCorePoolSize(count);
        }
    }

    int workersAt(double second) {
        boolean isHalved = trial.load() == Load.HALVING && second >= Load.HALVED_FROM && second < Load.HALVED_UNTIL;
        return trial.workers() / (isHalved ? 2 : 1);
    }

    private void work() {
        long start = System.nanoTime();
        long end = start + trial.work(ThreadLocalRandom.current());
        for (long left = end - start; left > 0; left = end - System.nanoTime()) {
            LockSupport.parkNanos(left);
        }
        nanos.add(System.nanoTime() - start);
        served.increment();
    }

    private Publisher<String> body() {
        return trial.load() == Load.STREAMS
                ? Flux.interval(Duration.ZERO, Duration.ofSeconds(1))
                        .onBackpressureBuffer()
                        .take(PARTS_OF_A_STREAM + 1)
                        .map(part -> "ok")
                : Mono.just("ok");
    }

    @Override
    public void close() {
        server.disposeNow();
        workers.shutdownNow();
    }
}
