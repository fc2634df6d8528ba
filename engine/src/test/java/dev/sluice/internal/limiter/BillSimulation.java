package dev.sluice.internal.limiter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.billing.Account;
import dev.sluice.internal.billing.Bills;
import dev.sluice.internal.billing.Restorer;
import dev.sluice.internal.billing.UsageRow;
import dev.sluice.internal.events.Receiver;
import dev.sluice.internal.limiter.SimulatedStore.Fault;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.PolicyFile;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.time.VirtualLoop;
import dev.sluice.testing.ScriptedCall;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Replicas that bill, around a midnight that may end a month. Links fail, replicas are killed, shards are wiped, and the webhook is
 * flaky. A seed chooses all of that, so it replays a run exactly.
 */
final class BillSimulation {
    private static final List<String> TENANTS = List.of("acme", "globex", "initech");
    private static final String RESET_TENANT = "initech";
    private static final int TRAFFIC_MILLIS = 20_000;

    /** Longer than a healthy link takes for a few calls. */
    private static final long MOMENT = 20_000;

    private static final String PLATFORM = """
            ip: {edge: 3/s}
            plans:
              anonymous: reject
              pro:
                calls: {limit: %d/month, by: tenant, warn-at: 50%%}
                answers: {limit: 20/month, by: tenant, mode: soft, refund-on: 5xx, warn-at: 50%%}
                tokens: {limit: %d/month, by: tenant, cost: tokens, warn-at: 50%%}
                credit: {limit: %d/lifetime, by: tenant, cost: tokens, warn-at: 50%%}
            meters:
              spend: {by: model, cost: tokens}
              served: {refund-on: 5xx}
            """;

    /** A request. Its line in the log is written when it ends, unless its replica is dead by then. */
    private static final class Call {
        ScriptedCall request;
        SimulatedReplica replica;
        String tenant;
        long sentAt;
        long answeredAt = Long.MAX_VALUE;
        long endedAt = Long.MAX_VALUE;

        Stream<SettledCharge> logged(String limit) {
            return endedAt > replica.killedAt
                    ? Stream.empty()
                    : request.ends.get(0).billed().stream()
                            .filter(charge -> charge.charge().limit().name().equals(limit));
        }
    }

    private final Random random;
    private final VirtualLoop loop;
    final SimulatedStore store;
    private final Policy policy;
    private final boolean endsAMonth;
    private final boolean hasFaults;
    private final List<SimulatedReplica> all = new ArrayList<>();
    private final List<Call> made = new ArrayList<>();
    private final List<JsonNode> received = new ArrayList<>();
    private final Set<String> raised = new HashSet<>();

    /** The events that a wipe may have taken from the outbox. */
    private final List<JsonNode> atRisk = new ArrayList<>();

    private long wipedAt = -1;
    private boolean isWebhookFlaky = true;

    BillSimulation(long seed) {
        random = new Random(new SplittableRandom(seed).nextLong());
        endsAMonth = random.nextBoolean();
        hasFaults = random.nextBoolean();
        loop = new VirtualLoop(Instant.parse("2027-01-" + (endsAMonth ? 31 : 20) + "T23:59:45Z"));
        store = new SimulatedStore(loop, random, seed);
        String platform =
                PLATFORM.formatted(10 + random.nextInt(40), 500 + random.nextInt(4000), 1000 + random.nextInt(5000));
        policy = PolicyLoader.load("test", List.of(new PolicyFile("platform.yaml", platform.getBytes(UTF_8))))
                .orThrow();
        IntStream.range(0, 1 + random.nextInt(3)).forEach(i -> startReplica());
    }

    /** Runs, and checks the invariants. It gives the events that were received. */
    List<JsonNode> run() {
        loop.runFor(Duration.ofSeconds(3));
        times(50 + random.nextInt(100), () -> send(pick(TENANTS), random.nextInt(3)));
        times(hasFaults ? 1 + random.nextInt(4) : 0, this::breakLinks);
        times(random.nextInt(2), this::reset);
        times(random.nextInt(3) / 2, () -> {
            pick(alive()).kill();
            startReplica();
        });
        times(random.nextInt(3) / 2, () -> {
            wipedAt = loop.micros();
            (random.nextBoolean() ? IntStream.of(0, 1) : IntStream.of(random.nextInt(2))).forEach(store::wipe);
        });
        loop.runFor(Duration.ofMillis(TRAFFIC_MILLIS).plusSeconds(65));
        isWebhookFlaky = false;

        TENANTS.forEach(this::checkThatNothingIsReserved);
        restoreFromTheFeed();
        TENANTS.forEach(tenant -> send(tenant, 10 + made.size()));
        loop.runFor(Duration.ofMinutes(!endsAMonth ? 2 : wipedAt < 0 ? 6 : 17));
        // After five failures, an event's next attempt is over four minutes away.
        if (alive().get(0).outbox.waiting() > 0) {
            loop.runFor(Duration.ofMinutes(5));
        }

        Bills bills = await(alive().get(0).billing.open());
        for (Account account : await(bills.tenants(null).collectList())) {
            Stream.of("2027-01", "2027-02")
                    .flatMap(period -> await(bills.of(account, Period.numberOf(period))).stream())
                    .forEach(line -> check(line.row(), bills, account));
        }
        checkThatEveryLoggedChargeHasARow(bills);
        checkTheEventsOfQuotas();
        return received;
    }

    private void checkThatNothingIsReserved(String tenant) {
        Limit tokens = limitNamed("tokens");
        assertThat(store.used(new Charge(tokens, counterOf(tokens, tenant), 1).upFront()))
                .as("reserves of " + tenant)
                .isZero();
    }

    /** The bill is the sum of the log, of its days and of its last event. Only a kill, or a wipe that meets another fault, leaves a doubt. */
    private void check(UsageRow row, Bills bills, Account account) {
        String name = row.limit() + " of " + row.tenant() + " in " + row.period();
        List<Call> calls =
                made.stream().filter(call -> call.tenant.equals(row.tenant())).toList();
        ToLongFunction<Call> logged = call -> call.logged(row.limit())
                .filter(charge -> charge.period().equals(row.period()))
                .mapToLong(SettledCharge::cost)
                .sum();
        long sum = calls.stream().mapToLong(logged).sum();
        long mayLack = calls.stream().filter(this::mayBeLost).mapToLong(logged).sum();
        long mayExceed = calls.stream()
                .mapToLong(call -> mayBeCountedTwice(call, row.limit())
                        ? Math.max(1, logged.applyAsLong(call))
                        : mayLackItsLine(call, row.limit()) ? 1 : 0)
                .sum();
        long used = row.used().longValue();
        assertThat(used).as(name).isBetween(sum - mayLack, sum + mayExceed);

        Map<LocalDate, Long> days = await(bills.days(
                        account,
                        LocalDate.MIN,
                        LocalDate.MAX,
                        counter -> counter.id().equals(row.counter())))
                .stream()
                .filter(day -> day.period().equals(row.period()))
                .collect(Collectors.toMap(Bills.Day::day, day -> day.used().longValue()));
        assertThat(days.values().stream().mapToLong(amount -> amount).sum())
                .as("the days of " + name)
                .isEqualTo(used);
        if (wipedAt < 0 && mayLack + mayExceed == 0) {
            assertThat(days)
                    .as("the days of " + name)
                    .isEqualTo(calls.stream()
                            .flatMap(call -> call.logged(row.limit()))
                            .filter(charge -> charge.period().equals(row.period()) && charge.cost() > 0)
                            .collect(groupingBy(SettledCharge::day, Collectors.summingLong(SettledCharge::cost))));
        }

        boolean isOver = endsAMonth && row.period().equals("2027-01");
        Optional<UsageRow> last = feed().filter(one ->
                        one.counter().equals(row.counter()) && one.period().equals(row.period()))
                .max(Comparator.comparing(UsageRow::asOf));
        assertThat(last.map(one -> one.used().longValue()).orElse(0L))
                .as("the last event of " + name)
                .isEqualTo(used);
        if (used > 0) {
            assertThat(List.of(row, last.orElseThrow()))
                    .as("whether " + name + " is closed")
                    .allMatch(one -> (one.closed() != null) == isOver);
        }
        checkTheEventsOf(row, sum + mayExceed, isOver);
    }

    private void checkThatEveryLoggedChargeHasARow(Bills bills) {
        made.stream()
                .filter(call -> !mayBeLost(call))
                .flatMap(call -> call.logged("spend"))
                .filter(charge -> charge.cost() > 0)
                .map(charge -> Map.entry(charge.charge().counter(), charge.period()))
                .distinct()
                .forEach(charged -> assertThat(await(bills.tenants(null)
                                .concatMap(account -> bills.of(account, Period.numberOf(charged.getValue())))
                                .flatMapIterable(lines -> lines)
                                .map(line -> line.counter().id())
                                .collectList()))
                        .as("the counters on the bill")
                        .contains(charged.getKey().id()));
    }

    private boolean mayBeLost(Call call) {
        boolean diedWithItsReplica =
                !call.replica.isAlive() && (hasFaults || call.endedAt > call.replica.killedAt - 30 * MOMENT);
        boolean wasNotPutBack = wipedAt >= 0
                && call.sentAt < wipedAt
                && (hasFaults
                        || all.stream().anyMatch(replica -> !replica.isAlive())
                        || Math.abs(call.endedAt - wipedAt) < MOMENT
                        || wipedAt - call.sentAt < MOMENT);
        return diedWithItsReplica || wasNotPutBack;
    }

    /** A wipe takes the receipts of the calls that are in doubt. A total that is put back may have a fixed cost that was then refunded. */
    private boolean mayBeCountedTwice(Call call, String limit) {
        return wipedAt >= 0
                && call.sentAt < wipedAt
                && (hasFaults
                        || wipedAt - call.sentAt < MOMENT
                        || (limit.equals("served") && call.logged(limit).allMatch(charge -> charge.cost() == 0)));
    }

    /** A killed replica has billed a cost that was known before the end of a request that it never logs. It has billed no reserve. */
    private boolean mayLackItsLine(Call call, String limit) {
        return !call.replica.isAlive()
                && (limit.equals("calls")
                        || limit.equals("served")
                        || (limit.equals("answers") && call.answeredAt < call.replica.killedAt))
                && (hasFaults || call.endedAt > call.replica.killedAt - MOMENT);
    }

    /** No event says more than was used, and the open period has one for each threshold that it has reached. */
    private void checkTheEventsOf(UsageRow row, long mostUsed, boolean isOver) {
        List<JsonNode> events = Stream.concat(received.stream(), atRisk.stream())
                .filter(event -> event.at("/data/tenant").asString("").equals(row.tenant())
                        && event.at("/data/limit").asString().equals(row.limit())
                        && event.at("/data/period").asString().equals(row.period()))
                .toList();
        for (JsonNode event : events) {
            long used = event.at("/data/used").asLong();
            assertThat(used * 100)
                    .as("%s", event)
                    .isGreaterThanOrEqualTo(
                            event.at("/data/percent").asInt(90) * row.capacity().longValue());
            assertThat(used)
                    .as("%s", event)
                    .isLessThanOrEqualTo(row.limit().equals("calls") ? Long.MAX_VALUE : mostUsed);
        }
        if (row.capacity() != null && !isOver && !row.tenant().equals(RESET_TENANT)) {
            Set<String> types =
                    events.stream().map(event -> event.get("type").asString()).collect(Collectors.toSet());
            long capacity = row.capacity().longValue();
            assertThat(types)
                    .as("the events of %s", row)
                    .containsAll(Stream.of(
                                    row.used().longValue() * 2 >= capacity ? "quota.warning" : null,
                                    row.used().longValue() >= capacity ? "quota.exhausted" : null)
                            .filter(Objects::nonNull)
                            .toList());
        }
    }

    private void checkTheEventsOfQuotas() {
        Function<JsonNode, String> identity = event -> event.get("type").asString() + " "
                + Stream.of("/tenant", "/limit", "/period", "/usage/0/tenant")
                        .map(field -> event.get("data").at(field).toString())
                        .toList();
        assertThat(received.stream()
                        .filter(event -> !event.get("type").asString().equals("usage.reported")
                                && !event.at("/data/tenant").asString("").equals(RESET_TENANT))
                        .collect(
                                groupingBy(identity, Collectors.mapping(event -> event.get("id"), Collectors.toSet()))))
                .allSatisfy((event, ids) ->
                        assertThat(ids).as("the ids of " + event).hasSize(1));
        assertThat(received.stream().map(event -> event.get("id").asString()))
                .as("the events that were received")
                .containsAll(raised);
    }

    private void restoreFromTheFeed() {
        SimulatedReplica replica = alive().get(0);
        boolean isLossKnown = await(replica.limiter.losses().open().hasElement());
        assertThat(isLossKnown)
                .as("whether a loss is reported")
                .isIn(wipedAt >= 0, wipedAt >= 0 && !hasFaults && all.stream().allMatch(SimulatedReplica::isAlive));
        List<UsageRow> rows = feed()
                .collect(Collectors.toMap(
                        row -> List.of(row.counter(), row.period(), row.since()),
                        row -> row,
                        BinaryOperator.maxBy(Comparator.comparing(UsageRow::asOf))))
                .values()
                .stream()
                .sorted(Comparator.comparing(UsageRow::asOf).thenComparing(UsageRow::counter))
                .toList();
        for (int i = 0; i < 2 && wipedAt >= 0; i++) {
            await(replica.billing
                    .open()
                    .flatMapMany(bills -> new Restorer(bills).restore(rows))
                    .then(replica.limiter.losses().acknowledge())
                    .thenReturn(true));
        }
    }

    private Stream<UsageRow> feed() {
        return received.stream()
                .flatMap(event -> event.at("/data/usage").valueStream())
                .map(row -> JsonMapper.shared().treeToValue(row, UsageRow.class));
    }

    private void send(String tenant, int host) {
        Call call = new Call();
        call.replica = pick(alive());
        call.tenant = tenant;
        call.sentAt = loop.micros();
        call.request = new ScriptedCall(call.replica.engine, loop, tenant, host);
        call.request.whenEnded = () -> call.endedAt = loop.micros();
        made.add(call);
        Duration latency = Duration.ofMillis(random.nextInt(15) == 0 ? 30_000 : random.nextInt(2000));
        int status = random.nextInt(4) == 0 ? 500 : 200;
        int output = random.nextInt(ScriptedCall.OUTPUT_CAP);
        call.request.start(
                LimitChain.WHOLE_POLICY,
                () -> loop.after(latency, () -> {
                    call.answeredAt = loop.micros();
                    call.request.respond(status, ScriptedCall.usage(output));
                }));
    }

    private void reset() {
        Limit tokens = limitNamed("tokens");
        pick(alive())
                .limiter
                .reset(new Charge(tokens, counterOf(tokens, RESET_TENANT), 1))
                .onErrorComplete()
                .subscribe();
    }

    private void breakLinks() {
        Fault fault = pick(List.of(Fault.values()).subList(1, Fault.values().length));
        List<SimulatedReplica> hit = random.nextBoolean() ? alive() : List.of(pick(alive()));
        int from = random.nextInt(2);
        int to = random.nextBoolean() ? 2 : from + 1;
        hit.forEach(replica -> Arrays.fill(replica.link.faults, from, to, fault));
        loop.after(
                Duration.ofMillis(random.nextInt(6000)),
                () -> hit.stream()
                        .filter(SimulatedReplica::isAlive)
                        .forEach(replica -> Arrays.fill(replica.link.faults, from, to, Fault.NONE)));
    }

    private void startReplica() {
        all.add(new SimulatedReplica(store, loop, policy, this::receive, json -> {
            JsonNode event = JsonMapper.shared().readTree(json);
            long raisedAt = loop.micros();
            loop.after(Duration.ofSeconds(30), () -> {
                if (wipedAt < 0 || raisedAt > wipedAt + 4_000_000) {
                    raised.add(event.get("id").asString());
                } else {
                    atRisk.add(event);
                }
            });
        }));
    }

    /** The webhook may fail before or after it has taken an event. */
    private Mono<Receiver.Answer> receive(String id, String json) {
        boolean fails = isWebhookFlaky && random.nextInt(3) == 0;
        if (!fails || random.nextBoolean()) {
            received.add(JsonMapper.shared().readTree(json));
        }
        return Mono.delay(Duration.ofMillis(random.nextInt(100)), loop)
                .thenReturn(new Receiver.Answer(fails ? 503 : 200, "simulated", Duration.ofSeconds(random.nextInt(3))));
    }

    private <T> T await(Mono<T> result) {
        CompletableFuture<T> future = result.toFuture();
        for (int i = 0; i < 1000 && !future.isDone(); i++) {
            loop.runFor(Duration.ofMillis(5));
        }
        assertThat(future).isDone();
        return future.join();
    }

    private Limit limitNamed(String name) {
        return policy.allLimits()
                .filter(limit -> limit.name().equals(name))
                .findAny()
                .orElseThrow();
    }

    private static Counter counterOf(Limit limit, String tenant) {
        return Counter.of(limit, tenant, List.of("tenant", tenant));
    }

    private List<SimulatedReplica> alive() {
        return all.stream().filter(SimulatedReplica::isAlive).toList();
    }

    private void times(int count, Runnable event) {
        IntStream.range(0, count).forEach(i -> loop.after(Duration.ofMillis(random.nextInt(TRAFFIC_MILLIS)), event));
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Runs so many seeds from the first on, and names the one that fails. */
    static void runSeeds(long first, int count) {
        LongStream.range(first, first + count)
                .forEach(seed -> assertThatCode(() -> new BillSimulation(seed).run())
                        .as("-Dseed=" + seed)
                        .doesNotThrowAnyException());
    }
}
