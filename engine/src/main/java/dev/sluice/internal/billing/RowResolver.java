package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.ledger.SavedTotal;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.math.BigDecimal;
import java.text.Normalizer;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Finds the counter that a saved row is about, and checks the row against it. */
record RowResolver(Bills bills, Account account, List<BilledCounter> known) {
    /** A row whose capacity is not the policy's had a number of its own, which holds until a caller brings another. */
    private static final Origin RESTORED = Origin.ofData("a restored row");

    /** A row with its counter, which has the row's plan and capacity. */
    record Resolved(int index, BilledCounter counter, SavedTotal total, boolean isClosed) {

        /** The same under a calendar whose months start on the first. */
        Resolved fromTheFirst() {
            Quota quota = counter.limit().quota();
            Limit limit = counter.limit()
                    .withQuota(quota.alignedTo(
                            new Alignment(quota.period().alignment().zone(), 1)));
            return new Resolved(index, counter.under(counter.tenant(), limit), total, isClosed);
        }
    }

    /** Throws an {@link IllegalArgumentException} that says why a row cannot be restored. */
    Resolved resolve(int index, UsageRow row) {
        Instant now = bills.billing.now();
        int period = Period.numberOf(row.period());
        Assert.isTrue(
                period <= bills.monthOf(account) + 1 || period == Period.LIFETIME_WINDOW,
                "the period " + row.period() + " has not begun");
        Assert.isTrue(
                Stream.of(row.asOf(), row.since())
                        .allMatch(time ->
                                time == null || (!time.isBefore(Instant.EPOCH) && time.isBefore(now.plusSeconds(60)))),
                "expected a time in the past");
        Caller tenant = bills.counters()
                .callerOf(account)
                .withPlan(row.plan())
                .withKey(row.key())
                .withTeam(row.team());
        BilledCounter counter = row.counter() == null ? byItsName(row, tenant) : byItsId(row, row.counter(), tenant);
        Limit limit = counter.limit();
        Cost cost = limit.cost();
        Assert.isTrue(
                row.unit() == null || row.unit().equals(cost.units()),
                "expected the unit " + cost.units() + ", which " + Phrases.quoted(limit.name()) + " counts");
        Assert.isTrue(
                limit.quota().period().isAsLongAs(periodOf(row)),
                "expected a period that fits " + Phrases.quoted(limit.name()) + ", which counts per "
                        + limit.quota().period().inWords());
        long used = amountOf(row.used(), cost);
        long capacity = row.capacity() == null ? limit.quota().capacity() : amountOf(row.capacity(), cost);
        SavedTotal total = new SavedTotal(
                Math.max(period, bills.oldestPeriod() - 1),
                used,
                amountOf(row.reset(), cost),
                Math.min(used, amountOf(row.restored(), cost)),
                row.since() == null ? Ledger.Note.UNKNOWN : TimeSource.microsOf(row.since()),
                TimeSource.microsOf(row.asOf()));
        return new Resolved(
                index,
                counter.under(
                        tenant, capacity == limit.quota().capacity() ? limit : limit.withCount(capacity, RESTORED)),
                total,
                row.closed() != null);
    }

    private static Period periodOf(UsageRow row) {
        return Period.numberOf(row.period()) == Period.LIFETIME_WINDOW ? Period.LIFETIME : Period.MONTH;
    }

    private static long amountOf(@Nullable BigDecimal decimal, Cost cost) {
        if (decimal == null) {
            return 0;
        }
        Assert.isTrue(decimal.compareTo(cost.decimal(CounterState.MAX_USED)) <= 0, "that is more than a counter holds");
        Assert.isTrue(
                decimal.remainder(cost.decimal(1)).signum() == 0,
                "expected an amount in whole units, or in millionths of money");
        return cost.amountOf(decimal);
    }

    private BilledCounter byItsId(UsageRow row, String id, Caller tenant) {
        String limitId = Counter.limitIdIn(id, account.tenant());
        Assert.notNull(limitId, "the counter " + Phrases.quoted(id) + " is not one of this tenant's");
        Limit limit = TenantCounters.withId(limitId, limitsOf(tenant)).orElseGet(() -> {
            Assert.notNull(row.unit(), "unit is missing");
            Quota quota = row.capacity() == null
                    ? null
                    : Quota.billed(1, periodOf(row), Boolean.TRUE.equals(row.soft()) ? Mode.SOFT : Mode.ENFORCE);
            return bills.counters()
                    .aligned(
                            Limit.former(
                                    row.limit(),
                                    limitId,
                                    Stream.of(row.key() == null ? "tenant" : "key", row.team() == null ? null : "team")
                                            .filter(Objects::nonNull)
                                            .toList(),
                                    row.unit(),
                                    quota),
                            tenant);
        });
        return new BilledCounter(id, tenant, limit, row.key(), row.subject(), false, List.of());
    }

    /** A CSV file has no ids, so its row is matched with a counter that the tenant has, or else worked out from the policy. */
    private BilledCounter byItsName(UsageRow row, Caller tenant) {
        Predicate<Limit> isNamed = limit -> limit.name().equalsIgnoreCase(row.limit());
        List<Limit> limits =
                limitsOf(tenant).stream().filter(isNamed).distinct().toList();
        Assert.notEmpty(
                limits,
                "the tenant has no meter, monthly limit or credit " + Phrases.quoted(row.limit())
                        + ". One that has been removed can be restored only from JSON or the feed");

        Stream<BilledCounter> derived = limits.stream()
                .flatMap(limit -> Stream.ofNullable(Subjects.counterOf(limit, tenant, row.subject()))
                        .map(counter -> new BilledCounter(
                                counter.id(), tenant, limit, limit.keyOf(tenant), row.subject(), false, List.of())));
        List<BilledCounter> matching = Stream.concat(
                        known.stream().filter(counter -> isNamed.test(counter.limit())), derived)
                .filter(counter -> isShownAs(counter.team(), tenant.team())
                        && isShownAs(counter.key(), row.key())
                        && isShownAs(counter.subject(), row.subject()))
                .toList();
        Assert.notEmpty(
                matching,
                "this team, key and subject name no counter of " + Phrases.quoted(row.limit())
                        + ". One by user, header or the like can be restored only from JSON or the feed");
        return matching.stream()
                .filter(counter -> counter.limit().cost().units().equals(row.unit()))
                .findFirst()
                .orElse(matching.get(0));
    }

    private static boolean isShownAs(@Nullable String text, @Nullable String shown) {
        return Normalizer.normalize(Phrases.printable(requireNonNullElse(text, "")), Normalizer.Form.NFC)
                .equals(Normalizer.normalize(requireNonNullElse(shown, ""), Normalizer.Form.NFC));
    }

    private List<Limit> limitsOf(Caller tenant) {
        return Stream.concat(
                        bills.counters().limitsOf(tenant).stream(),
                        known.stream().map(BilledCounter::limit))
                .toList();
    }
}
