package dev.sluice.internal.events;

import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * Events that wait in the store until the receiver has taken them. Any replica delivers them. It first moves an event's next attempt
 * into the future, which only one replica can do, so an attempt that dies with its replica is simply made again.
 */
public final class Outbox {
    static final int AT_ONCE = 8;

    private static final Logger log = LoggerFactory.getLogger(Outbox.class);
    private static final String MAP = "outbox";
    private static final int PAGE = 50;
    private static final String PAUSES = "outbox-pause";
    private static final Duration TICK = Duration.ofMillis(250);
    private static final Duration RETRIED_FOR = Duration.ofDays(3);
    private static final Duration KEPT = RETRIED_FOR.plusDays(2);
    private static final Duration ATTEMPT_TIMEOUT = Duration.ofSeconds(20);
    private static final Duration MAX_BACKOFF = Duration.ofHours(1);
    private static final Duration MAX_PAUSE = Duration.ofDays(1);

    /** How long a delivered event's id stays, so that a replica which raises it a moment later does not send it again. */
    private static final Duration REMEMBERED = Duration.ofMinutes(1);

    private static final long BACKED_UP_BYTES = 64 << 20;
    private static final long MAX_BYTES = 256 << 20;

    /** The outbox is read once a second, and less often if that would be more than this. */
    private static final long BYTES_READ_A_SECOND = 2 << 20;

    /** An event in the store, as a line with these times in Unix milliseconds, and then its JSON. That is empty once it is delivered. */
    private record Entry(String id, long raised, long due, int attempts, String json) {
        static Entry of(Map.Entry<String, String> stored) {
            String[] parts = stored.getValue().split(" ", 4);
            return new Entry(
                    stored.getKey(),
                    Long.parseLong(parts[0]),
                    Long.parseLong(parts[1]),
                    Integer.parseInt(parts[2]),
                    parts[3]);
        }

        String stored() {
            return raised + " " + due + " " + attempts + " " + json;
        }
    }

    private final MapStore store;
    private final Receiver receiver;
    private final InstantSource clock;
    private final CountedLog countedLog;
    private final MeterRegistry meters;
    private final Scheduler worker;
    private final long started;
    private final AtomicLong bytes = new AtomicLong();
    private volatile long waiting;
    private volatile long oldest = Long.MAX_VALUE;
    private volatile long nextRound;
    private volatile long pausedUntil;
    private volatile boolean isGone;

    public Outbox(
            MapStore store,
            Receiver receiver,
            InstantSource clock,
            CountedLog countedLog,
            MeterRegistry meters,
            Scheduler worker) {
        this.worker = worker;
        this.store = store;
        this.receiver = receiver;
        this.clock = clock;
        this.countedLog = countedLog;
        this.meters = meters;
        this.started = clock.millis();
        Stream.of("delivered", "failed", "dropped")
                .forEach(result -> meters.counter("sluice.webhooks", "result", result));
        Gauge.builder("sluice.webhooks.waiting", () -> waiting).register(meters);
    }

    public Outbox start(BackgroundScheduler scheduler) {
        scheduler.repeat("the outbox", TICK, () -> deliver().block());
        return this;
    }

    Mono<Void> add(Event event) {
        return Mono.defer(() -> {
            String stored = new Entry(event.id(), clock.millis(), 0, 0, event.toJson()).stored();
            if (bytes.get() > MAX_BYTES) {
                countedLog.warn(
                        "Too many events are waiting for the webhook, so no more are raised and no period is closed");
                return Mono.error(new StoreException(StoreException.Reason.OUT_OF_MEMORY, "the outbox is full", false));
            }
            return store.putIfAbsent(MAP, event.id(), stored, KEPT)
                    .doOnNext(
                            added -> nextRound = bytes.addAndGet(stored.length()) < BYTES_READ_A_SECOND ? 0 : nextRound)
                    .then();
        });
    }

    public long waiting() {
        return waiting;
    }

    boolean isBackedUp() {
        return bytes.get() > BACKED_UP_BYTES;
    }

    /** What is wrong, in a sentence; null if nothing is. */
    public @Nullable String finding() {
        if (isGone) {
            return "The webhook has answered 410 Gone, so no event is sent until a replica is restarted. " + waiting
                    + " are waiting";
        }
        return oldest < clock.millis() - MAX_BACKOFF.toMillis()
                ? "The webhook has not taken " + waiting + " events, of which the oldest is from "
                        + Instant.ofEpochSecond(oldest / 1000)
                : null;
    }

    /** Tries each event that is due, if it is time for a round. It never fails. */
    public Mono<Void> deliver() {
        return Mono.defer(() -> {
            if (clock.millis() < nextRound) {
                return Mono.empty();
            }
            nextRound = clock.millis() + 1000 * Math.max(1, bytes.get() / BYTES_READ_A_SECOND);
            LongSummaryStatistics raised = new LongSummaryStatistics();
            AtomicLong size = new AtomicLong();
            return store.entries(PAUSES)
                    .doOnNext(pause -> heed(pause.getKey(), Long.parseLong(pause.getValue())))
                    .thenMany(store.entries(MAP, PAGE))
                    .publishOn(worker, PAGE)
                    .map(Entry::of)
                    .flatMap(entry -> attempt(entry).filter(waits -> waits).map(waits -> entry), AT_ONCE)
                    .doOnNext(entry -> {
                        raised.accept(entry.raised());
                        size.addAndGet(entry.json().length());
                    })
                    .doOnComplete(() -> {
                        waiting = raised.getCount();
                        oldest = raised.getMin();
                        bytes.set(size.get());
                    })
                    .onErrorMap(StoreException::first)
                    .onErrorComplete(StoreException.class)
                    .then();
        });
    }

    /** Does what is due for an event, and tells whether it is still undelivered. */
    private Mono<Boolean> attempt(Entry entry) {
        long now = clock.millis();
        boolean isDelivered = entry.json().isEmpty();
        if (entry.due() > now) {
            return Mono.just(!isDelivered);
        }
        if (isDelivered || now > entry.raised() + RETRIED_FOR.toMillis()) {
            return isDelivered
                    ? remove(entry)
                    : finish(entry)
                            .doOnNext(isOurs -> {
                                if (isOurs) {
                                    count("dropped");
                                    log.warn(
                                            "The webhook has not taken the event {} in three days, so it is given up",
                                            entry.id());
                                }
                            })
                            .thenReturn(false);
        }
        if (isGone || now < pausedUntil) {
            return Mono.just(true);
        }
        Entry tried = new Entry(
                entry.id(), entry.raised(), now + ATTEMPT_TIMEOUT.toMillis(), entry.attempts() + 1, entry.json());
        return replace(entry, tried)
                .flatMap(isOurs -> !isOurs
                        ? Mono.just(true)
                        : receiver.post(entry.id(), entry.json())
                                .publishOn(worker)
                                .flatMap(answer -> answered(tried, answer)));
    }

    private Mono<Boolean> answered(Entry entry, Receiver.Answer answer) {
        if (answer.status() / 100 == 2) {
            count("delivered");
            return finish(entry).thenReturn(false);
        }
        count("failed");
        long now = clock.millis();
        boolean saysGone = answer.status() == 410;
        countedLog.warn("A webhook was not taken (" + answer.why()
                + (saysGone ? "), so none is sent until a replica is restarted" : "), and will be sent again"));
        String kind = saysGone ? "gone" : "until";
        long time = saysGone ? now : now + Math.min(answer.retryAfter().toMillis(), MAX_PAUSE.toMillis());
        heed(kind, time);
        return (saysGone || time > now ? store.putAll(PAUSES, Map.of(kind, Long.toString(time)), KEPT) : Mono.empty())
                .then(replace(
                        entry,
                        new Entry(entry.id(), entry.raised(), now + backoff(entry), entry.attempts(), entry.json())))
                .thenReturn(true);
    }

    /** Heeds a receiver's wish. That it is gone holds for the replicas that were running then. */
    private void heed(String kind, long time) {
        if (kind.equals("gone")) {
            isGone |= time >= started;
        } else {
            pausedUntil = Math.max(pausedUntil, time);
        }
    }

    /** 1, 4, 16 seconds and so on, up to an hour. The id takes off up to a quarter, so that events do not all come together. */
    private static long backoff(Entry entry) {
        long millis = Math.min(1000L << (2 * Math.min(entry.attempts() - 1, 10)), MAX_BACKOFF.toMillis());
        return millis - millis * Math.floorMod(entry.id().hashCode(), 25) / 100;
    }

    private Mono<Boolean> finish(Entry entry) {
        return replace(
                entry,
                new Entry(entry.id(), entry.raised(), clock.millis() + REMEMBERED.toMillis(), entry.attempts(), ""));
    }

    private Mono<Boolean> remove(Entry entry) {
        return store.replace(MAP, entry.id(), entry.stored(), null, KEPT)
                .doOnError(
                        StoreException::isRefusal,
                        error -> countedLog.warn(
                                "The store keeps the ids of delivered events. A Redis user needs +hdel"))
                .onErrorComplete()
                .thenReturn(false);
    }

    private Mono<Boolean> replace(Entry entry, Entry next) {
        return store.replace(MAP, entry.id(), entry.stored(), next.stored(), KEPT);
    }

    private void count(String result) {
        meters.counter("sluice.webhooks", "result", result).increment();
    }
}
