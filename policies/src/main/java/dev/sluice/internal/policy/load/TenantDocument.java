package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.load.OwnershipClaim.Subject;
import dev.sluice.internal.policy.load.TenantReader.TenantEntry;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One version of one tenant's document, parsed under one version of the platform's file.
 *
 * @param id its file's id with its tenant's name or, if that is missing or stands twice in the file, with its position
 * @param entry what could be made out, even if it is not good
 * @param hashes all that it has outside its comments; null if it is not well-formed YAML, so that they cannot be known
 * @param revocations those that its file has made since, if it is a last good version
 */
record TenantDocument(
        String id,
        PolicyFile source,
        @Nullable PlatformFile platform,
        @Nullable TenantEntry entry,
        boolean isGood,
        @Nullable Collection<String> hashes,
        Revocations revocations) {

    private static final Pattern HASH = Pattern.compile("(?<!\\p{XDigit})\\p{XDigit}{64}(?!\\p{XDigit})");

    /** Parses one document of a file; null if it is empty. Takes how far the file's aliases have expanded so far. */
    static @Nullable TenantDocument parse(
            PolicyFile source, @Nullable PlatformFile platform, Problems problems, AtomicLong expansion) {
        int errors = problems.errorCount();
        List<Value> values = YamlDocuments.parse(source, problems, expansion);
        if (values.isEmpty()) {
            return problems.errorCount() == errors ? null : unreadable(source, platform);
        }
        TenantEntry entry = new TenantReader(problems, platform == null ? null : platform.reader()).read(values.get(0));
        boolean isGood = entry != null && problems.errorCount() == errors;
        Collection<String> hashes = isGood
                ? requireNonNull(entry).keys().stream().map(ApiKey::sha256).toList()
                : hashesIn(YamlDocuments.withoutComments(source));
        return new TenantDocument(
                idOf(source, entry == null ? "" : entry.tenant().name()),
                source,
                platform,
                entry,
                isGood,
                hashes,
                Revocations.NONE);
    }

    static TenantDocument unreadable(PolicyFile source, @Nullable PlatformFile platform) {
        String text = source.oversizedText();
        return new TenantDocument(
                idOf(source, ""),
                source,
                platform,
                null,
                false,
                text == null ? null : hashesIn(text),
                Revocations.NONE);
    }

    private static Set<String> hashesIn(String text) {
        return HASH.matcher(text)
                .results()
                .map(hash -> hash.group().toLowerCase(Locale.ROOT))
                .collect(Collectors.toSet());
    }

    private static String idOf(PolicyFile source, String tenant) {
        return source.id() + "\n" + tenant;
    }

    TenantDocument withId(String other) {
        return new TenantDocument(other, source, platform, entry, isGood, hashes, revocations);
    }

    /** The same with the keys of an earlier version, if they are equal, so that both are held in memory once. */
    TenantDocument sharingKeysWith(@Nullable TenantDocument earlier) {
        return earlier == null
                        || entry == null
                        || earlier.entry == null
                        || !isGood
                        || !earlier.isGood
                        || !entry.keys().equals(earlier.entry.keys())
                ? this
                : new TenantDocument(
                        id,
                        source,
                        platform,
                        new TenantEntry(entry.tenant(), earlier.entry.keys()),
                        true,
                        earlier.hashes,
                        revocations);
    }

    /** This good version under another platform, if it is good there too. */
    Optional<TenantDocument> under(@Nullable PlatformFile other) {
        return Optional.ofNullable(parse(source, other, new Problems(), new AtomicLong()))
                .filter(TenantDocument::isGood)
                .map(again -> again.with(revocations));
    }

    /** This good version, without the keys that have been revoked since. */
    TenantDocument with(Revocations more) {
        return more.ends().isEmpty()
                ? this
                : new TenantDocument(
                        id,
                        source,
                        platform,
                        new TenantEntry(requireNonNull(entry).tenant(), more.applyTo(keys())),
                        isGood,
                        hashes,
                        more);
    }

    /** Whether this is a broken document that has something of an earlier tenant's, as when a {@code ---} is misplaced. */
    boolean hasPartOf(TenantDocument earlier, boolean orItsName) {
        return !isGood
                && ((orItsName
                                && source.mentions(
                                        requireNonNull(earlier.entry).tenant().name()))
                        || earlier.keys().stream().anyMatch(key -> source.mentions(key.sha256())));
    }

    List<ApiKey> keys() {
        return entry == null ? List.of() : entry.keys();
    }

    /** Tells its versions apart, whatever platform they are under. */
    String version() {
        return revocations.ends().isEmpty() ? source.digest() : source.digest() + new TreeMap<>(revocations.ends());
    }

    /** What it lays claim to: its tenant's name, and each key. */
    Stream<OwnershipClaim> ownershipClaims() {
        if (entry == null) {
            return Stream.empty();
        }
        Tenant tenant = entry.tenant();
        return Stream.concat(
                Stream.of(new OwnershipClaim(Subject.ofName(tenant), id, tenant.name(), tenant.origin())),
                entry.keys().stream()
                        .map(key -> new OwnershipClaim(Subject.ofKey(key), id, tenant.name(), key.origin())));
    }
}
