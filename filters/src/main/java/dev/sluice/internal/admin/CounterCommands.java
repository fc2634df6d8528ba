package dev.sluice.internal.admin;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Level;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.springframework.http.HttpStatus;

/** Finds the counters and limits that a command names. */
record CounterCommands(CallerArguments callerArguments, Counters counters, List<Limit> inlineLimits) {
    /**
     * The counters that a reset is about. A monthly quota or credit is a bill, and a slot in flight is a running request: those
     * are reset only by name.
     */
    List<CounterRef> toReset(Arguments arguments) {
        if (arguments.has("counter")) {
            return List.of(withId(arguments));
        }
        List<Caller> callers = callers(arguments);
        SyntheticRequest request = new SyntheticRequest(arguments, callerArguments.address(arguments));
        if (arguments.has("limit")) {
            List<Limit> limits = named(arguments, callers);
            Limit limit = limits.get(0);
            // A key also stands for its tenant, except where that would give back the credit or the budget of others.
            boolean isForAKey = (arguments.has("key") || arguments.has("key-hash"))
                    && (limit.quota().isLifetime() || limit.level() == Level.TEAM);
            if (limit.level() == Level.TENANT
                    ? isForAKey || arguments.has("team")
                    : isForAKey && limit.level() == Level.TEAM) {
                throw AdminException.wrongUsage("Others share that counter of " + Phrases.quoted(limit.name())
                        + ". To reset it for all of them, name only the "
                        + (limit.level() == Level.TEAM ? "tenant and the team" : "tenant"));
            }
            return located(limits, callers, request);
        }
        List<CounterRef> found =
                CounterRef.of(callers, this::limitsOf, request, counters.interventionsFor(request), callerArguments)
                        .stream()
                        .filter(counter -> counter.charge() != null && isAbout(counter, arguments, request))
                        .filter(counter -> !counter.limit().quota().isOnTheBill()
                                && !counter.limit().quota().isInFlight())
                        .toList();
        if (found.isEmpty()) {
            throw AdminException.wrongUsage(
                    "Nothing to reset. Say whose counter it is with --tenant, --ip, --user or --value. For credit, or a monthly, in-flight or global limit, add --limit");
        }
        return found;
    }

    /** The counter that the argument {@code counter} names by its id, under the numbers that the caller has. */
    CounterRef withId(Arguments arguments) {
        Caller caller = callerArguments.caller(arguments);
        List<Limit> limits = new ArrayList<>(limitsOf(caller));
        counters.interventionsFor(new SyntheticRequest(arguments, null))
                .override(limits, caller, callerArguments.now());
        callerArguments.policy().align(limits, caller);
        for (Limit limit : limits) {
            Counter counter = Counter.withId(arguments.require("counter"), limit, caller.tenant());
            if (counter != null) {
                return new CounterRef(
                        limit, caller, limit.keyOf(caller), null, new Charge(limit, counter, 1), null, null);
            }
        }
        throw new AdminException(
                HttpStatus.NOT_FOUND,
                "That counter is under none of this caller's limits. The policy may have changed since");
    }

    /** The callers' limits that {@code --limit} names. Inline ones of several routes may share a name. */
    List<Limit> named(Arguments arguments, List<Caller> callers) {
        String name = arguments.require("limit");
        Set<String> ids = new HashSet<>();
        List<Limit> all = callers.stream()
                .flatMap(caller -> limitsOf(caller, any -> true).stream())
                .filter(limit -> ids.add(limit.id()))
                .toList();
        List<Limit> found = all.stream()
                .filter(limit -> limit.name().equalsIgnoreCase(name))
                .toList();
        if (found.isEmpty()) {
            throw AdminException.unknown(
                    "limit", name, all.stream().map(Limit::name).distinct().toList());
        }
        return found;
    }

    /** The counters of these limits. It throws if the arguments do not say which of the limits' counters is meant. */
    List<CounterRef> located(List<Limit> limits, List<Caller> callers, SyntheticRequest request) {
        List<CounterRef> counterRefs = CounterRef.of(
                callers,
                caller -> limitsOf(caller).stream()
                        .filter(own ->
                                limits.stream().anyMatch(limit -> limit.id().equals(own.id())))
                        .toList(),
                request,
                counters.interventionsFor(request),
                callerArguments);
        List<CounterRef> found =
                counterRefs.stream().filter(counter -> counter.charge() != null).toList();
        if (found.isEmpty()) {
            Limit limit = limits.get(0);
            throw AdminException.wrongUsage("The limit " + Phrases.quoted(limit.name()) + " is counted by "
                    + Phrases.listed(limit.by().stream().map(By::toString).toList()) + ": "
                    + (counterRefs.isEmpty()
                            ? "it is unlimited for this caller"
                            : counterRefs.get(0).lacking()));
        }
        return found;
    }

    /** A value without a name can be a user's too. */
    List<Caller> callers(Arguments arguments) {
        List<String> bare = arguments.all("value").stream()
                .filter(value -> value.indexOf('=') <= 0)
                .map(value -> value.substring(value.indexOf('=') + 1))
                .toList();
        if (bare.isEmpty() || arguments.has("user")) {
            return callerArguments.callers(arguments);
        }
        return callerArguments.callers(arguments).stream()
                .map(caller -> callerArguments.asUser(caller, bare.get(0)))
                .toList();
    }

    /** Whether the counter belongs to the most particular thing that the arguments name. */
    static boolean isAbout(CounterRef counter, Arguments arguments, SyntheticRequest request) {
        List<By> by = counter.limit().by();
        boolean ofUser = by.stream().anyMatch(part -> part.kind() == By.Kind.USER)
                && counter.caller().user() != null;
        if (arguments.has("value")) {
            return ofUser
                    || by.stream()
                            .anyMatch(part -> (part.kind().isNamed() || part.kind() == By.Kind.MODEL)
                                    && !request.given(part.kind().isNamed() ? part.name() : part.toString())
                                            .isEmpty());
        }
        if (arguments.has("user")) {
            return ofUser;
        }
        if (arguments.has("ip")) {
            return !Subjects.byAddress(counter.limit(), request, counter.caller())
                    .isEmpty();
        }
        if (arguments.has("team")) {
            return counter.limit().level() != Level.TENANT;
        }
        return counter.caller().tenant() != null && counter.limit().perTenant();
    }

    List<Limit> limitsOf(Caller caller) {
        return limitsOf(caller, counters.overriding(caller));
    }

    List<Limit> limitsOf(Caller caller, Predicate<Limit> kept) {
        return Stream.concat(callerArguments.policy().limitsOf(caller, kept).stream(), inlineLimits.stream())
                .toList();
    }
}
