package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.load.OwnershipClaim.Subject;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The last good version of each tenant, by its document's id. It is not thread-safe. */
final class TenantVersions {

    private static final Duration DELETIONS_KEPT = Duration.ofDays(1);

    private final InstantSource clock;
    private final Map<String, TenantDocument> lastGood = new LinkedHashMap<>();

    /** For each tenant, when its last good version came into force or, for a while, when it was deleted. */
    private final Map<String, Instant> since = new HashMap<>();

    /** The files that are not in force as they are, of whose tenants another process may have a later good version. */
    private final Set<String> ungranted = new HashSet<>();

    /** The tenants that are on an earlier version, each with its source. */
    private final Map<String, PolicyFile> held = new LinkedHashMap<>();

    /** The names of the files with a tenant that is not in force in any version. */
    private final List<String> absent = new ArrayList<>();

    TenantVersions(InstantSource clock) {
        this.clock = clock;
    }

    @Nullable
    TenantDocument lastGood(String id) {
        return lastGood.get(id);
    }

    /** Chooses between the files' documents and the last good versions, which meet the files' revocations first. */
    OwnershipConflicts choose(Map<String, TenantFile> files, @Nullable PlatformFile platform, Problems problems) {
        Map<String, TenantDocument> offered = new LinkedHashMap<>();
        files.values().forEach(file -> file.documents().forEach(document -> offered.put(document.id(), document)));
        Map<String, List<String>> predecessors = new HashMap<>();
        Set<String> irregular = files.values().stream()
                .filter(file -> file.documents().stream().anyMatch(document -> document.entry() == null))
                .map(file -> file.file().id())
                .collect(Collectors.toSet());
        // A tenant that moves to another file may have an error there.
        Map<String, TenantDocument> broken = offered.values().stream()
                .filter(document -> !document.isGood() && document.entry() != null)
                .collect(Collectors.toMap(
                        document -> requireNonNull(document.entry()).tenant().name(),
                        document -> document,
                        (first, copy) -> first));

        lastGood.replaceAll((id, before) -> {
            TenantDocument byName = offered.get(id);
            TenantFile file = files.get(before.source().id());
            boolean isUnchanged =
                    byName != null && byName.isGood() && byName.version().equals(before.version());
            TenantDocument moved = byName == null
                    ? broken.get(requireNonNull(before.entry()).tenant().name())
                    : null;
            if (moved != null && moved.source().id().equals(before.source().id())) {
                moved = null;
            }
            if (isUnchanged || (file == null && moved == null)) {
                return isUnchanged ? requireNonNull(byName) : before;
            }
            List<TenantDocument> successors = moved != null
                    ? List.of(moved)
                    : byName != null && !irregular.contains(before.source().id())
                            ? List.of(byName)
                            : requireNonNull(file)
                                    .successorsOf(before, byName, document -> !lastGood.containsKey(document.id()));
            successors.forEach(document -> predecessors
                    .computeIfAbsent(document.id(), unused -> new ArrayList<>())
                    .add(id));
            // It follows the platform's changes for as long as it is good under them.
            TenantDocument current = PlatformFile.isSame(before.platform(), platform)
                    ? before
                    : before.under(platform).orElse(before);
            return current.with(current.revocations().and(current.keys(), successors, clock.instant()));
        });
        return new OwnershipConflicts(offered, lastGood, predecessors, problems);
    }

    /** Makes what was granted the last good versions, and forgets the tenants that are gone. */
    void remember(Map<String, TenantFile> files, OwnershipConflicts chosen) {
        Instant now = clock.instant();
        Set<String> present = new HashSet<>();
        ungranted.clear();
        for (TenantFile file : files.values()) {
            for (TenantDocument document : file.documents()) {
                present.add(document.id());
                if (!chosen.isGranted(document.id())) {
                    ungranted.add(file.file().id());
                    continue;
                }
                TenantDocument before = lastGood.put(document.id(), document);
                if (before == null || !before.version().equals(document.version())) {
                    since.put(document.id(), now);
                }
            }
        }
        List<String> gone = lastGood.keySet().stream()
                .filter(id -> !present.contains(id) && !chosen.isClaimant(id))
                .toList();
        gone.forEach(id -> {
            lastGood.remove(id);
            since.put(id, now);
        });
        since.entrySet()
                .removeIf(time ->
                        !lastGood.containsKey(time.getKey()) && time.getValue().isBefore(now.minus(DELETIONS_KEPT)));
        held.clear();
        lastGood.values().stream()
                .filter(document -> !chosen.isGranted(document.id()))
                .forEach(document -> held.put(document.id(), document.source()));
        Map<String, Long> heldInEach =
                held.values().stream().collect(Collectors.groupingBy(PolicyFile::id, Collectors.counting()));
        absent.clear();
        files.values().stream()
                .filter(file -> file.documents().stream()
                                .filter(document -> !chosen.isGranted(document.id()))
                                .count()
                        > heldInEach.getOrDefault(file.file().id(), 0L))
                .forEach(file -> absent.add(file.file().name()));
    }

    /** The names of the files with a tenant whose last good version is in force instead. */
    List<String> held() {
        return held.values().stream().map(PolicyFile::name).distinct().toList();
    }

    List<String> absent() {
        return List.copyOf(absent);
    }

    boolean holds(PolicyFile file) {
        return held.values().stream().anyMatch(source -> source.id().equals(file.id()));
    }

    boolean hasUngrantedFiles() {
        return !ungranted.isEmpty();
    }

    /** Takes from another process the last good versions that this one has missed. False if there are none. */
    boolean recall(LastGood known) {
        Map<LastGood.Entry, TenantDocument> recalled =
                known.parse(entry -> ungranted.contains(entry.file().fileId())
                        && !isGranted(entry.file().id())
                        && isNews(entry));
        if (recalled.isEmpty()) {
            return false;
        }
        // A tenant that took one of their names or keys meanwhile was not good after all.
        Set<Subject> theirs = recalled.values().stream()
                .flatMap(TenantDocument::ownershipClaims)
                .map(OwnershipClaim::subject)
                .collect(Collectors.toSet());
        Set<String> usurpers = lastGood.values().stream()
                .flatMap(TenantDocument::ownershipClaims)
                .filter(claim -> theirs.contains(claim.subject()))
                .map(OwnershipClaim::document)
                .collect(Collectors.toSet());
        lastGood.keySet().removeAll(usurpers);
        recalled.putAll(known.parse(entry -> usurpers.contains(entry.file().id())));
        recalled.forEach((entry, document) -> {
            lastGood.put(document.id(), document);
            since.put(document.id(), entry.since());
        });
        return true;
    }

    LastGood saved() {
        return LastGood.of(lastGood.values(), since);
    }

    private boolean isGranted(String id) {
        return lastGood.containsKey(id) && !held.containsKey(id);
    }

    private boolean isNews(LastGood.Entry entry) {
        TenantDocument own = lastGood.get(entry.file().id());
        Instant ownSince = since.getOrDefault(entry.file().id(), Instant.MIN);
        return own == null ? entry.since().isAfter(ownSince) : entry.isLaterThan(LastGood.Entry.of(own, ownSince));
    }
}
