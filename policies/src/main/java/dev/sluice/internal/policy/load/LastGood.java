package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The last good version of each tenant file, as it is handed from one process to the next.
 *
 * @param platforms the versions of the platform's file that they were good under; nearly always one
 */
public record LastGood(List<PolicyFile.Saved> platforms, List<Entry> files) {
    /**
     * One file.
     *
     * @param platform the digest of its platform
     * @param since when a process first had it in force. Of two versions, the later is the better
     */
    public record Entry(PolicyFile.Saved file, String platform, Instant since) {}

    static LastGood of(Collection<TenantFile> files, Map<String, Instant> since) {
        Function<TenantFile, PolicyFile> platformOf =
                file -> requireNonNull(file.platform()).file();
        return new LastGood(
                files.stream().map(platformOf).distinct().map(PolicyFile::saved).toList(),
                files.stream()
                        .map(file -> new Entry(
                                file.file().saved(),
                                platformOf.apply(file).digest(),
                                requireNonNull(since.get(file.file().id()))))
                        .toList());
    }

    /** Its own files, each in the other's version if that is a later one. */
    public LastGood updatedBy(LastGood other) {
        Map<String, Entry> theirs = other.byId();
        List<Entry> latest = files.stream()
                .map(own -> isLater(theirs.get(own.file().id()), own)
                        ? requireNonNull(theirs.get(own.file().id()))
                        : own)
                .toList();
        Set<String> needed = latest.stream().map(Entry::platform).collect(Collectors.toCollection(HashSet::new));
        return new LastGood(
                Stream.concat(platforms.stream(), other.platforms.stream())
                        .filter(platform -> needed.remove(platform.digest()))
                        .toList(),
                latest);
    }

    /** Whether it has one of these files that the other lacks, or has in an earlier version. */
    public boolean knowsBetter(LastGood other, Collection<String> names) {
        Map<String, Entry> theirs = other.byId();
        Set<String> wanted = Set.copyOf(names);
        return files.stream().filter(own -> wanted.contains(own.file().name())).anyMatch(own -> {
            Entry entry = theirs.get(own.file().id());
            return entry == null || isLater(own, entry);
        });
    }

    /** Parses the entries that are wanted, and leaves out any that are not good. */
    Map<Entry, TenantFile> parse(Predicate<Entry> wanted) {
        Map<String, PlatformFile> parsed = new HashMap<>();
        Map<Entry, TenantFile> good = new HashMap<>();
        for (Entry entry : files.stream().filter(wanted).toList()) {
            PlatformFile platform = parsed.computeIfAbsent(
                    entry.platform(),
                    digest -> platforms.stream()
                            .filter(saved -> saved.digest().equals(digest))
                            .findAny()
                            .map(PolicyFile::of)
                            .map(PlatformFile::parse)
                            .orElse(null));
            if (platform != null && platform.isGood()) {
                good.put(entry, TenantFile.parse(PolicyFile.of(entry.file()), platform));
            }
        }
        good.values().removeIf(file -> !file.isGood());
        return good;
    }

    private Map<String, Entry> byId() {
        return files.stream()
                .collect(Collectors.toMap(entry -> entry.file().id(), entry -> entry, (first, again) -> first));
    }

    private static boolean isLater(@Nullable Entry one, Entry other) {
        return one != null
                && one.since().isAfter(other.since())
                && !one.file().digest().equals(other.file().digest());
    }
}
