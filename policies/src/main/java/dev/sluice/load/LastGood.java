package dev.sluice.load;

import static java.util.Objects.requireNonNull;

import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The last good version of each tenant file, as it is handed from one process to the next.
 *
 * @param platforms the versions of the platform's file that they were good under; nearly always one
 */
public record LastGood(List<PolicyFile.Saved> platforms, List<Entry> files) {
    /** A file, and the index of its platform. */
    public record Entry(PolicyFile.Saved file, int platform) {}

    static LastGood of(Collection<TenantFile> files) {
        Map<PolicyFile, Integer> platforms = new LinkedHashMap<>();
        List<Entry> entries = files.stream()
                .map(file -> new Entry(
                        file.file().saved(),
                        platforms.computeIfAbsent(
                                requireNonNull(file.platform()).file(), unused -> platforms.size())))
                .toList();
        return new LastGood(platforms.keySet().stream().map(PolicyFile::saved).toList(), entries);
    }

    /** Parses the files with these ids, and leaves out any that are not good. */
    Stream<TenantFile> parse(Set<String> ids) {
        Map<Integer, PlatformFile> parsed = new HashMap<>();
        return files.stream()
                .filter(entry -> ids.contains(entry.file().id()))
                .map(entry -> TenantFile.parse(
                        PolicyFile.of(entry.file()),
                        parsed.computeIfAbsent(
                                entry.platform(), index -> PlatformFile.parse(PolicyFile.of(platforms.get(index))))))
                .filter(file -> file.isGood() && requireNonNull(file.platform()).isGood());
    }
}
