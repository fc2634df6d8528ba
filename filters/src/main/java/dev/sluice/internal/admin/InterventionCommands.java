package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.replicas.InterventionSync;
import dev.sluice.internal.request.Addresses;
import java.time.InstantSource;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/** Carries out the commands that make, end and put back blocks and overrides. */
record InterventionCommands(InterventionSync sync, InstantSource clock) {

    /** The arguments that every command has which makes one. */
    static final String ARGUMENTS = " check replace";

    /** What the console calls an operator who gave no name, and so may be anybody. */
    private static final String NAMELESS = "console";

    InterventionChange block(Call call, CallerArguments known) {
        Intervention block = InterventionArguments.block(
                call.arguments().allow("ip tenant team key key-hash plan for reason" + ARGUMENTS),
                known,
                call.operator());
        String range = block.target().ip();
        return post(
                "block", call, block, range == null ? null : InterventionArguments.warningFor(Addresses.range(range)));
    }

    InterventionChange override(Call call, CounterCommands commands) {
        Arguments arguments = call.arguments().allow("tenant team key plan limit to for reason" + ARGUMENTS);
        Intervention override = InterventionArguments.override(arguments, commands, call.operator());
        return post("override", call, override, warningFor(override, arguments, commands));
    }

    InterventionChange lift(Call call) {
        String id = call.arguments().allow("id reason").require("id");
        List<Intervention> all = inForce();
        Intervention found = all.stream()
                .filter(one -> one.id().equalsIgnoreCase(id))
                .findAny()
                .orElseThrow(() -> AdminException.unknown(
                        "block or override",
                        id,
                        all.stream().map(Intervention::id).toList()));
        return audited("lift", call, new InterventionChange(found, sync.lift(found), null, null));
    }

    InterventionChange restore(Call call) {
        Intervention found =
                sync.latelyLifted(call.arguments().allow("id" + ARGUMENTS).require("id"));
        if (found == null || !found.holdsAt(clock.instant())) {
            throw new AdminException(
                    HttpStatus.NOT_FOUND, "That has ended, or this replica has not lifted it in the last minute");
        }
        return post("restore", call, found, null);
    }

    /** The blocks and overrides in force, with what another replica was told a moment ago. */
    List<Intervention> inForce() {
        sync.share();
        return sync.current().inForce(clock.instant());
    }

    private InterventionChange post(String action, Call call, Intervention next, @Nullable String warning) {
        String replaces = inForce().stream()
                .filter(other -> needsConsentToReplace(other, next, action))
                .findAny()
                .map(InterventionCommands::replacing)
                .orElse(null);
        if (!sync.current().hasRoomFor(next, clock.instant())) {
            throw new AdminException(
                    HttpStatus.CONFLICT,
                    Interventions.MAX_OF_A_KIND
                            + (next.numbers() == null
                                    ? " blocks are in force, which is the most; lift some, or block a range"
                                    : " overrides are in force, which is the most; lift some, or give the numbers in a file or the key service"));
        }
        if (call.arguments().isOn("check")) {
            return new InterventionChange(next, false, warning, replaces);
        }
        if (replaces != null && !call.arguments().isOn("replace")) {
            throw new AdminException(HttpStatus.CONFLICT, replaces + " To do so, add --replace");
        }
        return audited(action, call, new InterventionChange(next, sync.post(next), warning, replaces));
    }

    /** Operators may extend their own. What is put back was lifted, so anything in its place is newer. */
    private static boolean needsConsentToReplace(Intervention other, Intervention next, String action) {
        return other.id().equals(next.id())
                && !other.equals(next)
                && (action.equals("restore")
                        || !other.operator().equals(next.operator())
                        || next.operator().equals(NAMELESS)
                        || other.until().isAfter(next.until()));
    }

    private static String replacing(Intervention other) {
        return "This replaces the " + other.inWords() + " that " + Phrases.printable(other.operator())
                + " made, which holds until " + other.until()
                + (other.reason() == null ? "." : " (" + Phrases.printable(other.reason()) + ").");
    }

    /** Null unless a counter would refuse under the new number too. */
    private static @Nullable String warningFor(Intervention override, Arguments arguments, CounterCommands commands) {
        List<CounterRef> counters = CounterRef.of(
                commands.callers(arguments),
                caller -> commands.limitsOf(caller, any -> true).stream()
                        .filter(limit -> limit.id().equals(override.target().limitId()))
                        .toList(),
                new SyntheticRequest(arguments, null),
                new Interventions(List.of(override)),
                commands.callerArguments());
        return commands.counters().readIfPossible(counters).stream()
                .filter(CounterView::refuses)
                .findFirst()
                .map(view -> view.title() + " has used "
                        + view.amount(requireNonNull(view.figures()).used()) + ", so under "
                        + requireNonNull(override.numbers()).rule() + " it would refuse requests.")
                .orElse(null);
    }

    private static InterventionChange audited(String action, Call call, InterventionChange change) {
        Intervention what = change.intervention();
        Audit.write(action, call, what.inWords() + " until " + what.until() + " (" + what.id() + ")");
        return change;
    }
}
