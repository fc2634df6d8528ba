package dev.sluice.internal.admin;

import static java.util.stream.Collectors.joining;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.billing.BilledCounter;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Condition;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One counter that a command is about.
 *
 * @param key the id of the key whose counter it is, if it is one key's
 * @param subject what else tells it from the tenant's others
 * @param charge null if the arguments do not say which counter
 * @param lacking what would say so
 * @param block one that is in force on the caller
 */
record CounterRef(
        Limit limit,
        Caller caller,
        @Nullable String key,
        @Nullable String subject,
        @Nullable Charge charge,
        @Nullable String lacking,
        @Nullable Intervention block) {
    /** The callers' counters, each once, although several of a tenant's keys may share it. */
    static List<CounterRef> of(
            List<Caller> callers,
            Function<Caller, List<Limit>> limits,
            SyntheticRequest request,
            Interventions interventions,
            CallerArguments known) {
        Map<List<Object>, CounterRef> counterRefs = new LinkedHashMap<>();
        for (Caller caller : callers) {
            List<Limit> own = new ArrayList<>(limits.apply(caller));
            interventions.override(own, caller, known.now());
            known.policy().align(own, caller);
            Intervention block = interventions.blockOn(request.address(), caller, known.policy(), known.now());
            for (Limit limit : own) {
                boolean isAnothersToo =
                        block != null && block.target().level().compareTo(limit.level()) > 0 && callers.size() > 1;
                CounterRef counter = of(limit, request, caller, isAnothersToo ? null : block);
                counterRefs.putIfAbsent(
                        List.of(
                                limit.id(),
                                counter.charge() == null ? "" : counter.charge().counter()),
                        counter);
            }
        }
        return List.copyOf(counterRefs.values());
    }

    /** One of a tenant's monthly counters, under a limit that may have an override's numbers. */
    static CounterRef of(BilledCounter counter, Limit limit) {
        return new CounterRef(
                limit,
                counter.tenant(),
                counter.key(),
                counter.subject(),
                new Charge(limit, counter.charge().counter(), 1),
                null,
                null);
    }

    /** Whether the arguments say which of this limit's counters is meant. */
    static boolean isKnown(Limit limit, SyntheticRequest request, Caller caller) {
        return of(limit, request, caller, null).charge() != null;
    }

    private static CounterRef of(Limit limit, SyntheticRequest request, Caller caller, @Nullable Intervention block) {
        if (limit.countsBy(By.Kind.TEAM) && caller.team() == null) {
            return new CounterRef(limit, caller, null, null, null, "add --team", block);
        }
        if (request.modelCall().inDoubt() && limit.coverage().dependsOn(Condition.Kind.MODEL)) {
            return new CounterRef(limit, caller, null, null, null, SyntheticRequest.ADD_A_MODEL, block);
        }
        if (limit.countsBy(By.Kind.TOOL) && limit.coverage().toolsOf(request).isEmpty()) {
            return new CounterRef(limit, caller, null, null, null, "add --value tool=NAME", block);
        }
        try {
            List<By> byAddress = Subjects.byAddress(limit, request, caller);
            if (!byAddress.isEmpty() && !request.hasAddress()) {
                return new CounterRef(
                        limit,
                        caller,
                        null,
                        null,
                        null,
                        byAddress.stream()
                                .map(by -> by.equals(By.KEY) && caller.tenant() != null ? "--key" : optionFor(by))
                                .collect(joining(" and ", "add ", "")),
                        block);
            }
            return new CounterRef(
                    limit,
                    caller,
                    limit.keyOf(caller),
                    Subjects.describe(limit, request, caller),
                    Charge.of(limit, request, caller),
                    null,
                    block);
        } catch (UncountableRequestException e) {
            return new CounterRef(limit, caller, null, null, null, e.detail(), block);
        }
    }

    private static String optionFor(By by) {
        return switch (by.kind()) {
            case IP -> "--ip";
            case KEY, TENANT -> "--tenant (or --ip, for a caller without a key)";
            case USER -> "--user";

            default -> "--value " + by.name() + "=VALUE";
        };
    }
}
