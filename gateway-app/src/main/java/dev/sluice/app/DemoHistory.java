package dev.sluice.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.PolicyFile;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.MemoryStores;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** Made-up tenants with made-up usage since the start of last month, so that the demo's console has something to show. */
final class DemoHistory {

    /** A tenant, and how much of each of its quotas it uses in a month. */
    private record Customer(String name, String plan, double share) {}

    private static final List<Customer> CUSTOMERS = List.of(
            new Customer("made-up-travel", "pro", 1.18),
            new Customer("made-up-bank", "pro", 0.71),
            new Customer("made-up-games", "pro", 0.33),
            new Customer("made-up-bakery", "starter", 0.9),
            new Customer("made-up-school", "starter", 0.54),
            new Customer("made-up-gym", "starter", 0.12));

    /** A meter counts one in so many of the requests that a tenant's monthly limit does. */
    private static final long REQUESTS_FOR_A_SEARCH = 4;

    private DemoHistory() {}

    static Stream<PolicyFile> tenants() {
        return CUSTOMERS.stream()
                .map(customer -> new PolicyFile(
                        customer.name() + ".yaml",
                        ("{tenant: " + customer.name() + ", plan: " + customer.plan() + "}").getBytes(UTF_8)));
    }

    /** Stores whose clock has run through those days, and then follows the real one. */
    static MemoryStores stores(Policy policy) {
        TimeSource clock = TimeSource.system();
        AtomicLong past = new AtomicLong();
        LocalDate today = LocalDate.ofInstant(clock.now(), ZoneOffset.UTC);
        LocalDate first = today.withDayOfMonth(1).minusMonths(1);
        past.set(startOf(first));
        MemoryStores stores =
                new MemoryStores(MemoryStores.USUAL_SIZE, () -> past.get() > 0 ? past.get() : clock.micros());
        Random random = new Random(1);
        first.datesUntil(today.plusDays(1)).forEach(day -> {
            past.set(startOf(day));
            int days = day.getMonth() == today.getMonth() ? today.getDayOfMonth() : day.lengthOfMonth();
            double ofTheMonth =
                    (day.getDayOfWeek().compareTo(DayOfWeek.SATURDAY) >= 0 && days > 7 ? 0.6 : days > 7 ? 1.16 : 1)
                            / days;
            for (Customer customer : CUSTOMERS) {
                use(
                        customer,
                        customer.share() * ofTheMonth * (0.9 + random.nextDouble() / 5),
                        policy,
                        stores.counters());
            }
        });
        past.set(0);
        return stores;
    }

    private static void use(Customer customer, double share, Policy policy, MemoryStore store) {
        Caller caller = new Caller(customer.name(), customer.plan(), null, null);
        long requests =
                requireNonNull(policy.limitNamed("monthly", caller)).quota().capacity();
        for (Limit limit : policy.limitsOf(caller)) {
            Counter counter = Subjects.counterOf(limit, caller, null);
            if (counter != null && limit.quota().isOnTheBill()) {
                long amount = Math.round(share
                        * (limit.isMeter()
                                ? (double) requests / REQUESTS_FOR_A_SEARCH
                                : limit.quota().capacity() / (limit.quota().isLifetime() ? 3.0 : 1)));
                store.runNow(new Operation.Take(List.of(new Charge(limit, counter, amount, amount, true))));
            }
        }
    }

    private static long startOf(LocalDate day) {
        return TimeSource.microsOf(day.atStartOfDay(ZoneOffset.UTC).toInstant());
    }
}
