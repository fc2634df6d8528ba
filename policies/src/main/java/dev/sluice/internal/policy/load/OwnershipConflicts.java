package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.load.OwnershipClaim.Subject;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the version of each tenant that is in force, so that no name or key has two owners.
 *
 * <p>A subject belongs to the tenant whose last good version has it, and a document that claims it too is refused. Where
 * no last good version says whose it is, nobody gets it.
 */
final class OwnershipConflicts {

    private final Map<String, TenantDocument> lastGood;
    private final Map<String, List<String>> predecessors;
    private final Problems problems;

    /** By id. A broken document without a last good version is among them too: it can conflict, though never win. */
    private final Map<String, TenantDocument> claimants = new LinkedHashMap<>();

    private final Set<String> fallenBack = new HashSet<>();
    private final Set<Subject> conflicting = new HashSet<>();
    private final Set<OwnershipClaim> withheld = new HashSet<>();

    /** Takes, for each document that differs from them, the ids of the last good versions that stand in if it fails. */
    OwnershipConflicts(
            Map<String, TenantDocument> offered,
            Map<String, TenantDocument> lastGood,
            Map<String, List<String>> predecessors,
            Problems problems) {
        this.lastGood = lastGood;
        this.predecessors = predecessors;
        this.problems = problems;
        claimants.putAll(offered);
        offered.forEach((id, document) -> {
            if (!document.isGood() && canFallBack(id)) {
                fallBack(id);
            }
        });
        // A last good version can bring back a claim that another tenant has taken over since.
        Set<String> refused;
        do {
            refused = judge();
            refused.forEach(this::fallBack);
        } while (!refused.isEmpty());
    }

    Stream<TenantDocument> inForce() {
        return claimants.values().stream().filter(TenantDocument::isGood);
    }

    /** Whether the document is in force as it is now, with all that it claims. */
    boolean isGranted(String id) {
        TenantDocument document = claimants.get(id);
        return document != null
                && document.isGood()
                && !fallenBack.contains(id)
                && (withheld.isEmpty() || document.ownershipClaims().noneMatch(withheld::contains));
    }

    boolean isClaimant(String id) {
        return claimants.containsKey(id);
    }

    Set<Subject> withheld() {
        return withheld.stream().map(OwnershipClaim::subject).collect(Collectors.toSet());
    }

    /** The documents to refuse. */
    private Set<String> judge() {
        withheld.clear();
        Set<String> seen = new HashSet<>();
        Set<String> claimedTwice = new HashSet<>();
        claims().map(claim -> claim.subject().value())
                .filter(value -> !seen.add(value))
                .forEach(claimedTwice::add);
        Set<String> refused = new HashSet<>();
        claims().filter(claim ->
                        claimedTwice.contains(claim.subject().value()) || conflicting.contains(claim.subject()))
                .collect(Collectors.groupingBy(OwnershipClaim::subject))
                .forEach((subject, ownershipClaims) -> {
                    if (conflicting.contains(subject) || isConflict(ownershipClaims)) {
                        conflicting.add(subject);
                        judge(ownershipClaims, refused);
                    }
                });
        return refused;
    }

    private Stream<OwnershipClaim> claims() {
        return claimants.values().stream().flatMap(TenantDocument::ownershipClaims);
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
            if (owner != null || canFallBack(claim.document())) {
                refused.add(claim.document());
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
                                        + ", so this tenant is refused"));
    }

    private boolean isIncumbent(OwnershipClaim claim) {
        TenantDocument before = lastGood.get(claim.document());
        return before != null
                && before.ownershipClaims()
                        .anyMatch(earlier -> earlier.subject().equals(claim.subject()));
    }

    private boolean canFallBack(String id) {
        return predecessors.containsKey(id) && !fallenBack.contains(id);
    }

    /** Puts a document's predecessors in its place. If it is refused a second time, nothing is left of it. */
    private void fallBack(String id) {
        claimants.remove(id);
        if (fallenBack.add(id)) {
            for (String earlier : predecessors.getOrDefault(id, List.of())) {
                if (earlier.equals(id) || fallenBack.add(earlier)) {
                    claimants.put(earlier, requireNonNull(lastGood.get(earlier)));
                }
            }
        }
    }
}
