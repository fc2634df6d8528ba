package dev.sluice.internal.limiter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.sluice.internal.action.Acquiring;
import dev.sluice.internal.action.ActionPermit;
import dev.sluice.internal.action.TrueCost;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.limiter.SimulatedGateway.Replica;
import dev.sluice.internal.limiter.SimulatedStore.Fault;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.time.VirtualLoop;
import dev.sluice.request.Caller;
import dev.sluice.testing.ScriptedCall;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Requests and workers that wait for a vendor's quota and race for their tenants', with repeated ids and lost replies. A seed replays a run. */
final class WorkerSimulation {
    private static final List<String> TENANTS = List.of("acme", "globex", "initech");
    private static final int TRAFFIC_MILLIS = 20_000;
    private static final int SLOTS = 3;
    private static final int VENDOR = 40;
    private static final long VENDOR_PERIOD = 5_000_000;
    private static final long WAIT = 10_000_000;

    /** A worker's job. {@code trueCost} is what it has settled for, or else its cost. */
    private static final class Job {
        String id;
        String tenant;
        long cost;
        long trueCost;
        ActionPermit permit;
        int firstGrants;
        int firstSettlements;
    }

    private record Sent(long time, long cost) {}

    private final Random random;
    private final boolean hasFaults;
    private final long quota;
    private final SimulatedGateway gateway;
    private final VirtualLoop loop;
    private final Map<ScriptedCall, String> requests = new LinkedHashMap<>();
    private final List<Job> jobs = new ArrayList<>();
    private final List<Sent> sent = new ArrayList<>();
    private final Map<String, Integer> running = new HashMap<>();
    private int maxRunning;

    /** What has happened in a run, so that a test can tell that the seeds reach every case. */
    final Set<String> seen = new TreeSet<>();

    WorkerSimulation(long seed) {
        random = new Random(new SplittableRandom(seed).nextLong());
        hasFaults = random.nextBoolean();
        quota = 30L + random.nextInt(80);
        gateway = new SimulatedGateway(random, 2 + random.nextInt(2), """
plans: {anonymous: reject, pro: unlimited}
endpoints:
  sms: {match: [/**, action:sms], by: tenant, limit: %d/month%s}
  vendor: {match: [/**, action:sms], by: global, limit: %d/5s, algorithm: %s, wait: 10s, pause-on: 429}
  all: {match: [/**, action:sms], by: global, limit: 1000000/month}
  slots: {match: [/**, action:sms], by: tenant, in-flight: %d, wait: 10s}
""".formatted(
                        quota,
                        pick(List.of("", ", cost: 'response-header:X-Cost'")),
                        VENDOR,
                        pick(List.of("sliding-window", "sliding-log")),
                        SLOTS));
        loop = gateway.loop;
    }

    Set<String> run() {
        times(20 + random.nextInt(60), this::request);
        times(20 + random.nextInt(40), this::work);
        times(hasFaults ? 1 + random.nextInt(5) : 0, this::breakLinks);
        loop.runFor(Duration.ofSeconds(150));
        // A call that got no answer may have been charged, which its worker learns by asking again.
        jobs.stream().filter(job -> job.permit == null).forEach(job -> acquire(job, 0));
        loop.runFor(Duration.ofSeconds(100));

        assertThat(requests.keySet()).as("requests that ended once").allMatch(call -> call.ends.size() == 1);
        assertThat(jobs)
                .as("jobs that were charged and settled at most once")
                .allMatch(job -> job.firstGrants <= 1 && job.firstSettlements <= 1);
        assertThat(gateway.replicas)
                .as("idle replicas")
                .allMatch(replica -> replica.engine().queues.waiting() == 0
                        && replica.limiter().owesNothing());
        TENANTS.forEach(this::checkTheBill);
        long billed = TENANTS.stream()
                .mapToLong(tenant -> gateway.used("sms", tenant))
                .sum();
        assertThat(gateway.used("all", "acme"))
                .as("a counter in another slot")
                .isBetween(billed, hasFaults ? Long.MAX_VALUE : billed);
        if (!hasFaults) {
            assertThat(maxRunning).as("in flight").isLessThanOrEqualTo(SLOTS);
            requests.keySet()
                    .forEach(call -> assertThat(call.ends.get(0).nanos() / 1000)
                            .as("a request's time")
                            .isLessThan(WAIT + 1_000_000));
            sent.forEach(last -> assertThat(sent.stream()
                            .filter(other ->
                                    other.time() <= last.time() && other.time() > last.time() - VENDOR_PERIOD + 10_000)
                            .mapToLong(Sent::cost)
                            .sum())
                    .as("what the vendor got in one period")
                    .isLessThanOrEqualTo(VENDOR));
        }
        return seen;
    }

    private void checkTheBill(String tenant) {
        long expected = jobs.stream()
                        .filter(job -> job.tenant.equals(tenant) && job.permit != null)
                        .mapToLong(job -> job.trueCost)
                        .sum()
                + requests.entrySet().stream()
                        .filter(request -> request.getValue().equals(tenant))
                        .map(request -> request.getKey().ends.get(0).decision())
                        .filter(event -> event != null && event.decision() instanceof Decision.Admitted)
                        .count();
        assertThat(gateway.used("sms", tenant))
                .as("the bill of " + tenant)
                .isEqualTo(expected)
                .isLessThanOrEqualTo(hasFaults ? Long.MAX_VALUE : quota);
        assertThat(gateway.used("slots", tenant)).as("slots of " + tenant).isZero();
    }

    private void request() {
        String tenant = pick(TENANTS);
        ScriptedCall call = new ScriptedCall(pick(gateway.replicas).engine(), loop, tenant, 1);
        requests.put(call, tenant);
        call.whenEnded = () -> Optional.ofNullable(call.ends.get(0).decision())
                .filter(event -> event.waited() != null)
                .ifPresent(event -> seen.add(call.isCancelled() ? "left" : event.outcome() + " after a wait"));
        call.start(LimitChain.WHOLE_POLICY, () -> {
            begin(tenant, 1);
            loop.after(Duration.ofMillis(random.nextInt(500)), () -> {
                running.merge(tenant, -1, Integer::sum);
                call.lifecycle
                        .upstreamAnswered(new RequestOutcome.Response(
                                random.nextInt(30) == 0 ? 429 : 200, name -> List.of(), true))
                        .subscribe();
                call.respond(200, "");
            });
        });
        if (random.nextInt(6) == 0) {
            loop.after(
                    Duration.ofMillis(random.nextInt(2000)),
                    () -> Optional.of(call).filter(waiting -> !waiting.isSent).ifPresent(ScriptedCall::leave));
        }
    }

    private void work() {
        Job job = new Job();
        job.id = "job-" + jobs.size();
        job.tenant = pick(TENANTS);
        job.cost = 1L + random.nextInt(8);
        job.trueCost = job.cost;
        jobs.add(job);
        acquire(job, 20);
        for (int repeats = random.nextInt(3); repeats > 0; repeats--) {
            loop.after(
                    Duration.of(random.nextInt(random.nextBoolean() ? 2000 : 5_000_000), ChronoUnit.MICROS),
                    () -> acquire(job, 0));
        }
    }

    private void acquire(Job job, int retries) {
        Replica replica = pick(gateway.replicas);
        new Acquiring(
                        replica.engine(),
                        loop,
                        requestOf(job),
                        Caller.ofKey(job.tenant, "pro", "key"),
                        Map.of("cost", List.of("" + job.cost)),
                        job.id)
                .run(decision -> 200, summary -> {})
                .subscribe(answer -> loop.execute(() -> {
                    seen.add("an action is " + answer.decision().getClass().getSimpleName());
                    job.firstGrants += answer.decision() instanceof Decision.Admitted ? 1 : 0;
                    if (answer.permit() != null && job.permit == null) {
                        job.permit = ActionPermit.of(answer.permit().toText());
                        carryOut(job);
                    } else if (answer.permit() != null) {
                        assertThat(answer.permit().id())
                                .as("the permit of a repeat")
                                .isEqualTo(job.permit.id());
                    } else if (answer.decision() instanceof Decision.Unavailable && retries > 0) {
                        loop.after(Duration.ofMillis(random.nextInt(1000)), () -> acquire(job, retries - 1));
                    }
                }));
    }

    /** A long job renews its slot. One in ten is never settled. */
    private void carryOut(Job job) {
        long trueCost = random.nextLong(job.cost + 1);
        int renewals = random.nextInt(15) == 0 ? 3 : 0;
        boolean isSettled = random.nextInt(10) > 0;
        job.trueCost = isSettled ? trueCost : job.cost;
        begin(job.tenant, job.trueCost);
        for (int i = 1; i <= renewals; i++) {
            loop.after(
                    Duration.ofSeconds(10L * i),
                    () -> pick(gateway.replicas)
                            .permits()
                            .renew(job.permit, requestOf(job), loop)
                            .doOnSuccess(done -> seen.add("renewed"))
                            .onErrorComplete()
                            .subscribe());
        }
        loop.after(Duration.ofSeconds(10L * renewals).plusMillis(100 + random.nextInt(500)), () -> {
            running.merge(job.tenant, -1, Integer::sum);
            IntStream.range(0, isSettled ? 1 + random.nextInt(2) : 0).forEach(i -> settle(job));
        });
    }

    private void settle(Job job) {
        pick(gateway.replicas)
                .permits()
                .settle(
                        job.permit,
                        requestOf(job),
                        new TrueCost(false, job.trueCost, null, null),
                        loop,
                        summary -> job.firstSettlements++)
                .subscribe(
                        settled -> seen.add(settled.isRepeat() ? "settled again" : "settled"),
                        error -> loop.after(Duration.ofSeconds(1), () -> settle(job)));
    }

    private void begin(String tenant, long cost) {
        sent.add(new Sent(loop.micros(), cost));
        maxRunning = Math.max(maxRunning, running.merge(tenant, 1, Integer::sum));
    }

    private Request requestOf(Job job) {
        ScriptedCall request = new ScriptedCall(gateway.replicas.get(0).engine(), loop, job.tenant, 1);
        request.action = new ActionCall("sms", job.cost);
        return request;
    }

    private void breakLinks() {
        Fault fault = pick(List.of(Fault.values()).subList(1, Fault.values().length));
        List<Replica> hit = random.nextBoolean() ? gateway.replicas : List.of(pick(gateway.replicas));
        int from = random.nextInt(2);
        int to = random.nextBoolean() ? 2 : from + 1;
        hit.forEach(replica -> Arrays.fill(replica.link().faults, from, to, fault));
        loop.after(
                Duration.ofMillis(random.nextInt(6000)),
                () -> hit.forEach(replica -> Arrays.fill(replica.link().faults, from, to, Fault.NONE)));
    }

    private void times(int count, Runnable event) {
        IntStream.range(0, count).forEach(i -> loop.after(Duration.ofMillis(random.nextInt(TRAFFIC_MILLIS)), event));
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Runs so many seeds from the first on, and names the one that fails. It gives what has happened in any of them. */
    static Set<String> runSeeds(long first, int count) {
        Set<String> seen = new TreeSet<>();
        LongStream.range(first, first + count)
                .forEach(seed -> assertThatCode(() -> seen.addAll(new WorkerSimulation(seed).run()))
                        .as("-Dseed=" + seed)
                        .doesNotThrowAnyException());
        return seen;
    }
}
