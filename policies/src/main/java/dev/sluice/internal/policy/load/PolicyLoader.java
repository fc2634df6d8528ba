package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.LimitIndex;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.load.OwnershipClaim.Subject;
import dev.sluice.internal.policy.load.TenantReader.TenantEntry;
import java.nio.file.Path;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compiles policy files, again and again as they change. Only a file that has changed is parsed, and one that has an
 * error stays on its last good version. It is not thread-safe.
 */
public final class PolicyLoader {

    private final InstantSource clock;
    private @Nullable Listing listing;
    private @Nullable PlatformFile offeredPlatform;
    private @Nullable PlatformFile platform;
    private Map<String, TenantFile> offered = Map.of();
    private final Map<String, TenantFile> lastGood = new LinkedHashMap<>();

    /** For each file, when its last good version came into force or, for a day, when it was deleted. */
    private final Map<String, Instant> since = new HashMap<>();

    /** The files that are not in force as they are, of which another process may have a later good version. */
    private final Set<String> ungranted = new HashSet<>();

    public PolicyLoader(InstantSource clock) {
        this.clock = clock;
    }

    /** Loads files once, for which the time makes no difference. */
    public static LoadedPolicy load(Listing listing) {
        return new PolicyLoader(InstantSource.fixed(Instant.EPOCH)).update(listing);
    }

    public static LoadedPolicy load(Path directory) {
        return load(PolicyDirectory.read(directory));
    }

    /** Loads files from anywhere; {@code source} names them as a whole in messages. */
    public static LoadedPolicy load(String source, List<PolicyFile> files) {
        return load(Listing.ofFiles(source, files, List.of()));
    }

    /**
     * Loads the files as they are now. A source with no files at all is taken to be in the middle of a change, and
     * those from before stay.
     */
    public LoadedPolicy update(Listing next) {
        listing = next;
        boolean isFirst = platform == null;
        Problems problems = new Problems();
        problems.addAll(next.problems());
        readPlatform(next, problems);
        if (isFirst || !next.files().isEmpty()) {
            readTenants(next);
        }
        offered.forEach((id, file) -> report(file, lastGood.get(id), problems));

        OwnershipConflicts conflicts = new OwnershipConflicts(offered, lastGood, problems);
        if (platform == null) {
            return new LoadedPolicy(null, "", List.of(), problems.inOrder());
        }
        List<TenantFile> inForce = conflicts.inForce().toList();
        Set<Subject> withheld = conflicts.withheld();
        Policy policy = assemble(platform, inForce, withheld);
        Reachability.check(policy, problems);
        List<String> held = remember(conflicts);
        return new LoadedPolicy(policy, versionOf(platform, inForce, withheld), held, problems.inOrder());
    }

    /** Whether {@link #recall} could make a difference. */
    public boolean hasUngrantedFiles() {
        return !ungranted.isEmpty();
    }

    /** Takes from another process the last good versions that this one has missed. Null if there are none. */
    public @Nullable LoadedPolicy recall(LastGood known) {
        Map<LastGood.Entry, TenantFile> recalled =
                known.parse(entry -> ungranted.contains(entry.file().id()) && isNews(entry));
        if (recalled.isEmpty() || listing == null) {
            return null;
        }
        // A file that took one of their names or keys meanwhile was not good after all.
        Set<Subject> theirs = recalled.values().stream()
                .flatMap(TenantFile::ownershipClaims)
                .map(OwnershipClaim::subject)
                .collect(Collectors.toSet());
        Set<String> usurpers = lastGood.values().stream()
                .flatMap(TenantFile::ownershipClaims)
                .filter(claim -> theirs.contains(claim.subject()))
                .map(OwnershipClaim::file)
                .collect(Collectors.toSet());
        lastGood.keySet().removeAll(usurpers);
        recalled.putAll(known.parse(entry -> usurpers.contains(entry.file().id())));
        recalled.forEach((entry, file) -> {
            lastGood.put(entry.file().id(), file);
            since.put(entry.file().id(), entry.since());
        });
        return update(listing);
    }

    public LastGood lastGood() {
        return LastGood.of(lastGood.values(), since);
    }

    private boolean isNews(LastGood.Entry entry) {
        TenantFile own = lastGood.get(entry.file().id());
        return entry.since().isAfter(since.getOrDefault(entry.file().id(), Instant.MIN))
                && (own == null || !own.file().digest().equals(entry.file().digest()));
    }

    private void readPlatform(Listing next, Problems problems) {
        List<PolicyFile> files =
                next.files().stream().filter(PolicyFile::isPlatform).toList();
        if (files.size() != 1) {
            offeredPlatform = null;
            if (!next.files().isEmpty() || problems.errorCount() == 0) {
                String found = files.isEmpty()
                        ? "none"
                        : files.stream().map(PolicyFile::name).collect(joining(" and "));
                problems.error(
                        SourceLocation.of(next.source(), 0), "expected " + next.platformFile() + ", found " + found);
            }
            return;
        }
        if (offeredPlatform == null || !offeredPlatform.file().equals(files.get(0))) {
            offeredPlatform = PlatformFile.parse(files.get(0));
        }
        problems.addAll(offeredPlatform.problems());
        platform = offeredPlatform.isGood() ? offeredPlatform : platform;
    }

    /**
     * Parses the tenants' files that have changed. Without a good platform, tenants are still checked as far as they
     * can be.
     */
    private void readTenants(Listing next) {
        PlatformFile basis = platform == null ? offeredPlatform : platform;
        Map<String, TenantFile> parsed = new LinkedHashMap<>();
        for (PolicyFile file : next.files()) {
            if (!file.isPlatform()) {
                TenantFile known = offered.get(file.id());
                boolean unchanged = known != null && known.file().equals(file) && known.isUnder(basis);
                parsed.put(file.id(), unchanged ? known : TenantFile.parse(file, basis));
            }
        }
        offered = parsed;
        Instant now = clock.instant();
        lastGood.keySet().stream().filter(id -> !parsed.containsKey(id)).forEach(deleted -> since.put(deleted, now));
        since.entrySet()
                .removeIf(time ->
                        !parsed.containsKey(time.getKey()) && time.getValue().isBefore(now.minus(Duration.ofDays(1))));
        lastGood.keySet().retainAll(offered.keySet());
        lastGood.replaceAll((id, before) -> under(basis, before, requireNonNull(parsed.get(id))));
    }

    /**
     * A last good version under the current platform. A last good version follows the platform's changes for as long as
     * it is good under them.
     */
    private static TenantFile under(@Nullable PlatformFile basis, TenantFile before, TenantFile now) {
        if (before.isUnder(basis)) {
            return before;
        }
        TenantFile again = before.file().equals(now.file()) ? now : TenantFile.parse(before.file(), basis);
        return again.isGood() ? again : before;
    }

    private static void report(TenantFile file, @Nullable TenantFile before, Problems problems) {
        if (before != null && !file.isGood() && file.file().isBlank()) {
            problems.error(file.file().location(0), "the file is empty; to remove its tenants, delete it");
        } else {
            problems.addAll(file.problems());
        }
    }

    /** Gives the names of the files that are held on an earlier version. */
    private List<String> remember(OwnershipConflicts conflicts) {
        List<String> held = new ArrayList<>();
        ungranted.clear();
        offered.forEach((id, file) -> {
            TenantFile before = lastGood.get(id);
            if (conflicts.isGranted(id)) {
                lastGood.put(id, file);
                if (before == null || !before.file().equals(file.file())) {
                    since.put(id, clock.instant());
                }
            } else {
                ungranted.add(id);
                if (before != null) {
                    held.add(before.file().name());
                }
            }
        });
        return held;
    }

    /** Builds the policy. A tenant that is held on a plan which the platform has dropped keeps that plan as it last was. */
    private static Policy assemble(PlatformFile platform, List<TenantFile> files, Set<Subject> withheld) {
        Map<String, LimitIndex> plans = new LinkedHashMap<>(platform.platform().plans());
        List<Tenant> tenants = new ArrayList<>();
        List<ApiKey> keys = new ArrayList<>();
        for (TenantFile file : files) {
            for (TenantEntry claim : file.claims()) {
                Tenant tenant = claim.tenant();
                if (!withheld.contains(Subject.ofName(tenant))) {
                    tenants.add(tenant);
                    claim.keys().stream()
                            .filter(key -> !withheld.contains(Subject.ofKey(key)))
                            .forEach(keys::add);
                    plans.computeIfAbsent(
                            tenant.plan(),
                            requireNonNull(file.platform()).platform().plans()::get);
                }
            }
        }
        return new Policy(platform.platform().withPlans(plans), tenants, keys);
    }

    private static String versionOf(PlatformFile platform, List<TenantFile> files, Set<Subject> withheld) {
        Stream<String> parts = Stream.concat(
                files.stream()
                        .map(file -> file.file().digest()
                                + requireNonNull(file.platform()).file().digest()),
                withheld.stream().map(Subject::toString));
        return Digests.ofKey(
                        parts.sorted().collect(joining("\n", platform.file().digest(), "")))
                .substring(0, 8);
    }
}
