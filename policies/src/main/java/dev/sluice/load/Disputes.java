package dev.sluice.load;

import static java.util.Objects.requireNonNull;

import dev.sluice.load.Stake.Subject;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the version of each tenant file that is in force, so that no name or key has two owners.
 *
 * <p>A subject belongs to the tenant whose last good version has it, and a file that claims it too is refused. Where
 * no last good version says whose it is, nobody gets it.
 */
final class Disputes {
    private final Map<String, TenantFile> lastGood;
    private final Problems problems;

    /** A broken file without a last good version is among them too: it can dispute, though never win. */
    private final Map<String, TenantFile> claimants = new LinkedHashMap<>();

    /** By file, the tenant that has each subject in the last good version. */
    private final Map<String, Map<Subject, String>> owners = new HashMap<>();

    private final Set<String> fallenBack = new HashSet<>();
    private final Set<Subject> disputed = new HashSet<>();
    private final Set<Stake> withheld = new HashSet<>();

    Disputes(Map<String, TenantFile> offered, Map<String, TenantFile> lastGood, Problems problems) {
        this.lastGood = lastGood;
        this.problems = problems;
        claimants.putAll(offered);
        offered.forEach((id, file) -> {
            if (!file.isGood() && lastGood.containsKey(id)) {
                fallBack(id);
            }
        });
        // A last good version can bring back a claim that another file has taken over since.
        Set<String> refused;
        do {
            refused = judge();
            refused.forEach(this::fallBack);
        } while (!refused.isEmpty());
    }

    Stream<TenantFile> inForce() {
        return claimants.values().stream().filter(TenantFile::isGood);
    }

    /** Whether the file is in force as it is now, with all that it claims. */
    boolean isGranted(String id) {
        TenantFile file = claimants.get(id);
        return file != null
                && file.isGood()
                && !fallenBack.contains(id)
                && (withheld.isEmpty() || file.stakes().noneMatch(withheld::contains));
    }

    Set<Subject> withheld() {
        return withheld.stream().map(Stake::subject).collect(Collectors.toSet());
    }

    /** The files to refuse. */
    private Set<String> judge() {
        withheld.clear();
        Set<String> refused = new HashSet<>();
        claimants.values().stream()
                .flatMap(TenantFile::stakes)
                .collect(Collectors.groupingBy(Stake::subject))
                .forEach((subject, stakes) -> {
                    if (disputed.contains(subject) || isDispute(stakes)) {
                        disputed.add(subject);
                        judge(stakes, refused);
                    }
                });
        return refused;
    }

    /** Two copies of a tenant dispute its name, and their keys go with that. */
    private static boolean isDispute(List<Stake> stakes) {
        return stakes.size() > 1
                && (!stakes.get(0).isKey()
                        || stakes.stream().map(Stake::tenant).distinct().count() > 1);
    }

    private void judge(List<Stake> stakes, Set<String> refused) {
        List<Stake> incumbents =
                stakes.stream().filter(this::isIncumbent).limit(2).toList();
        Stake owner = incumbents.size() == 1 ? incumbents.get(0) : null;
        for (int i = 0; i < stakes.size(); i++) {
            Stake stake = stakes.get(i);

            if (stake.equals(owner)) {
                continue;
            }
            if (owner != null || canFallBack(stake.file())) {
                refused.add(stake.file());
            } else {
                withheld.add(stake);
            }
            if (stakes.size() > 1) {
                report(stake, owner, stakes.get(i == 0 ? 1 : 0));
            }
        }
    }

    private void report(Stake stake, @Nullable Stake owner, Stake rival) {
        problems.error(
                Place.of(stake.origin().file(), stake.origin().line()),
                "duplicate " + stake.subject().kind()
                        + (owner == null
                                ? "; it is also at " + rival.origin() + ", so neither is loaded"
                                : "; it belongs to " + Words.quoted(owner.tenant()) + " at " + owner.origin()
                                        + ", so this file is refused"));
    }

    private boolean isIncumbent(Stake stake) {
        TenantFile before = lastGood.get(stake.file());
        return before != null
                && stake.tenant()
                        .equals(owners.computeIfAbsent(
                                        stake.file(),
                                        id -> before.stakes()
                                                .collect(Collectors.toMap(
                                                        Stake::subject, Stake::tenant, (first, same) -> first)))
                                .get(stake.subject()));
    }

    private boolean canFallBack(String id) {
        TenantFile before = lastGood.get(id);
        return before != null
                && !before.file().equals(requireNonNull(claimants.get(id)).file());
    }

    private void fallBack(String id) {
        TenantFile before = fallenBack.add(id) ? lastGood.get(id) : null;
        claimants.compute(id, (unused, offered) -> before);
    }
}
