package dev.sluice.client;

import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.reactive.function.client.ClientResponse;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/**
 * Lets calls to one host go while its quota has room for them beside those under way. Once it has none, they wait for
 * its reset. Then, as at the very start, one goes ahead to find out how much there is.
 */
final class HostThrottle {
    private static final int MAX_WAITING = 10_000;

    /** How long the others wait for the one that went ahead. */
    private static final long PATIENCE_MILLIS = 1000;

    private final Duration longestWait;
    private final Set<Turn> waiting = new LinkedHashSet<>();
    private long remaining;
    private long resetAt = Long.MIN_VALUE;
    private int underWay;
    private long sent;

    /** Calls up to this number left before the figures came, so their answers may be older than those. */
    private long sentBeforeFigures;

    private boolean findingOut;
    private Disposable timer = Disposables.disposed();

    HostThrottle(Duration longestWait) {
        this.longestWait = longestWait;
    }

    private static final class Turn {
        private final Sinks.Empty<Void> go = Sinks.empty();
        private long number;
        private long sentAt;
        private boolean over;
    }

    /**
     * Completes when the call may go. A call that has waited as long as its caller allows goes anyway: it is for the
     * server to refuse it.
     */
    Mono<ClientResponse> inTurn(Mono<ClientResponse> call) {
        return Mono.defer(() -> {
            Turn turn = new Turn();
            update(() -> waiting.add(turn));
            return turn.go
                    .asMono()
                    .timeout(longestWait, Mono.fromRunnable(() -> update(() -> start(turn))))
                    .then(call)
                    .doOnNext(response -> update(() -> end(turn, response)))
                    .doFinally(signal -> update(() -> end(turn, null)));
        });
    }

    /** Makes a change, and then lets go those who may, outside the lock. */
    private void update(Runnable change) {
        List<Turn> going = new ArrayList<>();
        synchronized (this) {
            change.run();
            while (!waiting.isEmpty() && (hasRoom() || waiting.size() > MAX_WAITING)) {
                going.add(start(waiting.iterator().next()));
            }
            timer.dispose();
            if (!waiting.isEmpty()) {
                timer = Schedulers.parallel().schedule(() -> update(() -> {}), resetAt - now(), TimeUnit.MILLISECONDS);
            }
        }
        going.forEach(turn -> turn.go.tryEmitEmpty());
    }

    private boolean hasRoom() {
        if (remaining <= underWay && now() >= resetAt) {
            remaining = underWay + 1L;
            resetAt = now() + PATIENCE_MILLIS;
            sentBeforeFigures = findingOut ? sentBeforeFigures : sent;
            findingOut = true;
        }
        return remaining > underWay;
    }

    private Turn start(Turn turn) {
        if (waiting.remove(turn)) {
            turn.number = ++sent;
            turn.sentAt = now();
            underWay++;
        }
        return turn;
    }

    private void end(Turn turn, @Nullable ClientResponse response) {
        if (!turn.over && !waiting.remove(turn)) {
            underWay--;
            if (response != null) {
                learn(turn, response);
            }
        }
        turn.over = true;
    }

    private void learn(Turn turn, ClientResponse response) {
        HttpHeaders headers = response.headers().asHttpHeaders();
        boolean refused = response.statusCode().value() == HttpStatus.TOO_MANY_REQUESTS.value();
        Duration retryAfter = refused ? QuotaHint.retryAfter(headers) : null;
        QuotaHint hint = retryAfter == null
                ? QuotaHint.of(headers, Duration.ofMillis(now() - turn.sentAt))
                : new QuotaHint(0, retryAfter, null);
        boolean isNews = turn.number > sentBeforeFigures;
        if (hint != null && (isNews || hint.remaining() <= remaining)) {
            remaining = hint.remaining();
            resetAt = now() + waitFor(hint).toMillis();
            sentBeforeFigures = sent;
            findingOut = false;
        } else if (hint == null && isNews && !refused && !response.statusCode().is5xxServerError()) {
            // A host that says nothing of quotas is not paced.
            remaining = Long.MAX_VALUE;
        }
    }

    /**
     * How long to hold calls back. A reset that is too far off to wait for may be a bucket's, which has room for one
     * long before.
     */
    private Duration waitFor(QuotaHint hint) {
        return Stream.of(hint.reset(), hint.interval())
                .filter(wait -> wait != null && wait.compareTo(longestWait) <= 0)
                .map(Objects::requireNonNull)
                .findFirst()
                .orElse(Duration.ZERO);
    }

    private static long now() {
        return Schedulers.parallel().now(TimeUnit.MILLISECONDS);
    }
}
