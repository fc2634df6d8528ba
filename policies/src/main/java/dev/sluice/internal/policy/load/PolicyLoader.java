package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.LimitIndex;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.load.OwnershipClaim.Subject;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compiles policy files, again and again as they change. Only a file that has changed is parsed, and a tenant that has an error stays on its last good version. It is not thread-safe.
 */
public final class PolicyLoader {

    private final TenantVersions versions;
    private final Visibility visibility;
    private @Nullable Listing listing;
    private @Nullable PlatformFile offeredPlatform;
    private @Nullable PlatformFile platform;
    private Map<String, TenantFile> offered = Map.of();

    public PolicyLoader(InstantSource clock, Visibility visibility) {
        this.visibility = visibility;
        this.versions = new TenantVersions(clock);
    }

    /** Loads files once, for which the time makes no difference. */
    public static LoadedPolicy load(Listing listing) {
        return load(listing, Visibility.FULL);
    }

    public static LoadedPolicy load(Listing listing, Visibility visibility) {
        return new PolicyLoader(InstantSource.fixed(Instant.EPOCH), visibility).update(listing);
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
        OwnershipConflicts conflicts = versions.choose(offered, basis(), problems);
        if (platform != null) {
            versions.remember(offered, conflicts);
        }

        offered.values().forEach(file -> report(file, problems));
        if (platform == null) {
            return new LoadedPolicy(null, "", List.of(), List.of(), problems.inOrder());
        }
        List<TenantDocument> inForce = conflicts.inForce().toList();
        Set<Subject> withheld = conflicts.withheld();
        Policy policy = assemble(platform, inForce, withheld);
        Reachability.check(policy, problems);

        return new LoadedPolicy(policy, policy.version(), versions.held(), versions.absent(), problems.inOrder());
    }

    /** Whether {@link #recall} could make a difference. */
    public boolean hasUngrantedFiles() {
        return versions.hasUngrantedFiles();
    }

    /** Takes from another process the last good versions that this one has missed. Null if there are none. */
    public @Nullable LoadedPolicy recall(LastGood known) {
        return listing != null && versions.recall(known) ? update(listing) : null;
    }

    public LastGood lastGood() {
        return versions.saved();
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
            offeredPlatform = PlatformFile.parse(files.get(0), visibility);
        }
        problems.addAll(offeredPlatform.problems());
        platform = offeredPlatform.isGood() ? offeredPlatform : platform;
    }

    /** The platform that tenants are read under. Without a good one, they are still checked as far as they can be. */
    private @Nullable PlatformFile basis() {
        return platform == null ? offeredPlatform : platform;
    }

    /** Parses the tenants' files that have changed. */
    private void readTenants(Listing next) {
        Map<String, TenantFile> parsed = new LinkedHashMap<>();
        for (PolicyFile file : next.files()) {
            if (!file.isPlatform()) {
                TenantFile known = offered.get(file.id());
                boolean unchanged =
                        known != null && known.file().equals(file) && PlatformFile.isSame(known.platform(), basis());
                parsed.put(file.id(), unchanged ? known : TenantFile.parse(file, basis(), versions::lastGood));
            }
        }
        offered = parsed;
    }

    private void report(TenantFile file, Problems problems) {
        if (!file.problems().isEmpty() && file.file().isBlank() && versions.holds(file.file())) {
            problems.error(file.file().location(0), "the file is empty; to remove its tenants, delete it");
        } else {
            problems.addAll(file.problems());
        }
    }

    /** Builds the policy. A tenant that is held on a plan which the platform has dropped keeps that plan as it last was. */
    private static Policy assemble(PlatformFile platform, List<TenantDocument> documents, Set<Subject> withheld) {
        Map<String, LimitIndex> plans = new LinkedHashMap<>(platform.platform().plans());
        List<Tenant> tenants = new ArrayList<>();
        List<ApiKey> keys = new ArrayList<>();
        for (TenantDocument document : documents) {
            Tenant tenant = requireNonNull(document.entry()).tenant();
            if (!withheld.contains(Subject.ofName(tenant))) {
                tenants.add(tenant);
                document.keys().stream()
                        .filter(key -> !withheld.contains(Subject.ofKey(key)))
                        .forEach(keys::add);
                if (tenant.plan() != null) {
                    plans.computeIfAbsent(
                            tenant.plan(),
                            requireNonNull(document.platform()).platform().plans()::get);
                }
            }
        }
        return new Policy(
                platform.platform().withPlans(plans), tenants, keys, versionOf(platform, documents, withheld));
    }

    private static String versionOf(PlatformFile platform, List<TenantDocument> documents, Set<Subject> withheld) {
        Stream<String> parts = Stream.concat(
                documents.stream()
                        .map(document -> document.version()
                                + requireNonNull(document.platform()).file().digest()),
                withheld.stream().map(Subject::toString));
        return Digests.ofKey(
                        parts.sorted().collect(joining("\n", platform.file().digest(), "")))
                .substring(0, 8);
    }
}
