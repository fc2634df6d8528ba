package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.load.TenantReader.TenantEntry;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One version of a file of tenants, parsed under one version of the platform's.
 *
 * @param claims those that could be made out, even if the file is not good
 */
record TenantFile(
        PolicyFile file,
        @Nullable PlatformFile platform,
        List<TenantEntry> claims,
        List<Problem> problems,
        boolean isGood) {
    static TenantFile parse(PolicyFile file, @Nullable PlatformFile platform) {
        Problems problems = new Problems();
        TenantReader reader = new TenantReader(problems, platform == null ? null : platform.reader());
        List<TenantEntry> claims = new ArrayList<>();
        for (Value document : YamlDocuments.parse(file, problems)) {
            TenantEntry claim = reader.read(document);
            if (claim != null) {
                claims.add(claim);
            }
        }
        if (claims.isEmpty() && problems.errorCount() == 0) {
            problems.warn(file.location(0), "there is no tenant in this file");
        }
        return new TenantFile(
                file, platform, claims, problems.inOrder(), problems.errorCount() == 0 && !file.isBlank());
    }

    boolean isUnder(@Nullable PlatformFile other) {
        return platform == null
                ? other == null
                : other != null && platform.file().equals(other.file());
    }

    /** What it lays claim to: each tenant's name, and each key. */
    Stream<OwnershipClaim> ownershipClaims() {
        return claims.stream().flatMap(claim -> {
            Tenant tenant = claim.tenant();
            return Stream.concat(
                    Stream.of(new OwnershipClaim(
                            OwnershipClaim.Subject.ofName(tenant), file.id(), tenant.name(), tenant.origin())),
                    claim.keys().stream()
                            .map(key -> new OwnershipClaim(
                                    OwnershipClaim.Subject.ofKey(key), file.id(), tenant.name(), key.origin())));
        });
    }
}
