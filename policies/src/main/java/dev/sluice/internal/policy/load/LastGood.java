package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Visibility;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The last good version of each tenant, as it is handed from one process to the next.
 *
 * @param platforms the versions of the platform's file that they were good under; nearly always one
 * @param files the tenants' documents, under the name that they are stored by
 */
public record LastGood(List<PolicyFile.Saved> platforms, List<Entry> files) {

    /**
     * One tenant's document.
     *
     * @param platform the digest of its platform
     * @param since when a process first had it in force. Of two versions, the later is the better
     */
    public record Entry(
            PolicyFile.Saved file,
            String platform,
            Instant since,
            @Nullable Revocations revocations) {

        public Entry {
            Stream.of(file, platform, since).forEach(Objects::requireNonNull);
        }

        static Entry of(TenantDocument document, Instant since) {
            return new Entry(
                    document.source().savedAs(document.id()),
                    requireNonNull(document.platform()).file().digest(),
                    since,
                    document.revocations().ends().isEmpty() ? null : document.revocations());
        }

        boolean isLaterThan(Entry other) {
            return file.digest().equals(other.file.digest())
                    ? !revoked().ends().equals(other.revoked().ends())
                            && changed().isAfter(other.changed())
                    : since.isAfter(other.since);
        }

        private Revocations revoked() {
            return requireNonNullElse(revocations, Revocations.NONE);
        }

        private Instant changed() {
            return revoked().noticed().isAfter(since) ? revoked().noticed() : since;
        }

        /** Splits an entry of format version 1, which is a whole file, into one for each of its tenants. */
        private Stream<Entry> byTenant() {
            return file.linesBefore() != null
                    ? Stream.of(this)
                    : TenantFile.parse(PolicyFile.of(file), null, id -> null).documents().stream()
                            .filter(document -> document.entry() != null)
                            .map(document ->
                                    new Entry(document.source().savedAs(document.id()), platform, since, null));
        }
    }

    public LastGood {
        platforms = List.copyOf(platforms);
        files = files.stream().flatMap(Entry::byTenant).toList();
    }

    static LastGood of(Collection<TenantDocument> documents, Map<String, Instant> since) {
        return new LastGood(
                documents.stream()
                        .map(document -> requireNonNull(document.platform()).file())
                        .distinct()
                        .map(file -> file.savedAs(file.id()))
                        .toList(),
                documents.stream()
                        .map(document -> Entry.of(document, requireNonNull(since.get(document.id()))))
                        .toList());
    }

    /** Its own tenants, each in the other's version if that is a later one. */
    public LastGood updatedBy(LastGood other) {
        Map<String, Entry> theirs = other.byId();
        List<Entry> latest = files.stream()
                .map(own -> Optional.ofNullable(theirs.get(own.file().id()))
                        .filter(entry -> entry.isLaterThan(own))
                        .orElse(own))
                .toList();
        Set<String> needed = latest.stream().map(Entry::platform).collect(Collectors.toCollection(HashSet::new));
        return new LastGood(
                Stream.concat(platforms.stream(), other.platforms.stream())
                        .filter(platform -> needed.remove(platform.digest()))
                        .toList(),
                latest);
    }

    /** Whether it has a tenant of one of these files that the other lacks, or has in an earlier version. */
    public boolean knowsBetter(LastGood other, Collection<String> names) {
        Map<String, Entry> theirs = other.byId();
        Set<String> wanted = Set.copyOf(names);
        return files.stream().filter(own -> wanted.contains(own.file().name())).anyMatch(own -> {
            Entry entry = theirs.get(own.file().id());
            return entry == null || own.isLaterThan(entry);
        });
    }

    /** Parses the entries that are wanted, and leaves out any that are not good. */
    Map<Entry, TenantDocument> parse(Predicate<Entry> wanted) {
        Map<String, PlatformFile> parsed = new HashMap<>();
        Map<Entry, TenantDocument> good = new HashMap<>();
        for (Entry entry : files.stream().filter(wanted).toList()) {
            PlatformFile platform = parsed.computeIfAbsent(
                    entry.platform(),
                    digest -> platforms.stream()
                            .filter(saved -> saved.digest().equals(digest))
                            .findAny()
                            .map(PolicyFile::of)
                            .map(file -> PlatformFile.parse(file, Visibility.FULL))
                            .orElse(null));
            TenantDocument document = platform != null && platform.isGood()
                    ? TenantDocument.parse(PolicyFile.of(entry.file()), platform, new Problems(), new AtomicLong())
                    : null;
            if (document != null && document.isGood()) {
                good.put(entry, document.with(entry.revoked()));
            }
        }
        return good;
    }

    private Map<String, Entry> byId() {
        return files.stream()
                .collect(Collectors.toMap(entry -> entry.file().id(), entry -> entry, (first, again) -> first));
    }
}
