package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.load.OwnershipClaim.Subject;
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
final class OwnershipConflicts {
    private final Map<String, TenantFile> lastGood;
    private final Problems problems;

    /**
     * The files that claim each subject. A broken one without a last good version is among them too: it can conflict,
     * though never win.
     */
    private final Map<String, TenantFile> claimants = new LinkedHashMap<>();

    /** By file, the tenant that has each subject in the last good version. */
    private final Map<String, Map<Subject, String>> owners = new HashMap<>();

    private final Set<String> fallenBack = new HashSet<>();
    private final Set<Subject> conflicting = new HashSet<>();
    private final Set<OwnershipClaim> withheld = new HashSet<>();

    OwnershipConflicts(Map<String, TenantFile> offered, Map<String, TenantFile> lastGood, Problems problems) {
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
                && (withheld.isEmpty() || file.ownershipClaims().noneMatch(withheld::contains));
    }

    Set<Subject> withheld() {
        return withheld.stream().map(OwnershipClaim::subject).collect(Collectors.toSet());
    }

    /** The files to refuse. */
    private Set<String> judge() {
        withheld.clear();
        Set<String> refused = new HashSet<>();
        claimants.values().stream()
                .flatMap(TenantFile::ownershipClaims)
                .collect(Collectors.groupingBy(OwnershipClaim::subject))
                .forEach((subject, ownershipClaims) -> {
                    if (conflicting.contains(subject) || isConflict(ownershipClaims)) {
                        conflicting.add(subject);
                        judge(ownershipClaims, refused);
                    }
                });
        return refused;
    }

    /** Two copies of a tenant dispute its name, and their keys go with that. */
    private static boolean isConflict(List<OwnershipClaim> ownershipClaims) {
        return ownershipClaims.size() > 1
                && (!ownershipClaims.get(0).isKey()
                        || ownershipClaims.stream()
                                        .map(OwnershipClaim::tenant)
                                        .distinct()
                                        .count()
                                > 1);
    }

    private void judge(List<OwnershipClaim> ownershipClaims, Set<String> refused) {
        List<OwnershipClaim> incumbents =
                ownershipClaims.stream().filter(this::isIncumbent).limit(2).toList();
        OwnershipClaim owner = incumbents.size() == 1 ? incumbents.get(0) : null;
        for (int i = 0; i < ownershipClaims.size(); i++) {
            OwnershipClaim claim = ownershipClaims.get(i);

            if (claim.equals(owner)) {
                continue;
            }
            if (owner != null || canFallBack(claim.file())) {
                refused.add(claim.file());
            } else {
                withheld.add(claim);
            }
            if (ownershipClaims.size() > 1) {
                report(claim, owner, ownershipClaims.get(i == 0 ? 1 : 0));
            }
        }
    }

    private void report(OwnershipClaim claim, @Nullable OwnershipClaim owner, OwnershipClaim rival) {
        problems.error(
                SourceLocation.of(claim.origin().file(), claim.origin().line()),
                "duplicate " + claim.subject().kind()
                        + (owner == null
                                ? "; it is also at " + rival.origin() + ", so neither is loaded"
                                : "; it belongs to " + Phrases.quoted(owner.tenant()) + " at " + owner.origin()
                                        + ", so this file is refused"));
    }

    private boolean isIncumbent(OwnershipClaim claim) {
        TenantFile before = lastGood.get(claim.file());
        return before != null
                && claim.tenant()
                        .equals(owners.computeIfAbsent(
                                        claim.file(),
                                        id -> before.ownershipClaims()
                                                .collect(Collectors.toMap(
                                                        OwnershipClaim::subject,
                                                        OwnershipClaim::tenant,
                                                        (first, same) -> first)))
                                .get(claim.subject()));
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
