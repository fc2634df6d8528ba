package dev.sluice.internal.policy.load;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One version of a file of tenants, parsed under one version of the platform's. */
record TenantFile(
        PolicyFile file, @Nullable PlatformFile platform, List<TenantDocument> documents, List<Problem> problems) {

    /** Parses a file. An empty one is taken for an accident, and so is one broken document. */
    static TenantFile parse(
            PolicyFile file, @Nullable PlatformFile platform, Function<String, @Nullable TenantDocument> earlier) {
        Problems problems = new Problems();
        AtomicLong expansion = new AtomicLong();
        List<TenantDocument> documents = new ArrayList<>();
        for (PolicyFile source : file.documents()) {
            TenantDocument document = TenantDocument.parse(source, platform, problems, expansion);
            if (document != null) {
                documents.add(document.sharingKeysWith(earlier.apply(document.id())));
            }
        }
        if (documents.isEmpty()) {
            problems.warn(file.location(0), "there is no tenant in this file");
        }
        return new TenantFile(
                file,
                platform,
                file.isBlank() ? List.of(TenantDocument.unreadable(file, platform)) : withUniqueIds(documents),
                problems.inOrder());
    }

    /** Of two documents with one name, neither keeps the id: it cannot be told which is the tenant, and which the copy. */
    private static List<TenantDocument> withUniqueIds(List<TenantDocument> documents) {
        Map<String, Long> counts =
                documents.stream().collect(Collectors.groupingBy(TenantDocument::id, Collectors.counting()));
        return IntStream.range(0, documents.size())
                .mapToObj(i -> counts.getOrDefault(documents.get(i).id(), 0L) == 1
                        ? documents.get(i)
                        : documents.get(i).withId(documents.get(i).id() + "\n" + i))
                .toList();
    }

    /**
     * The documents that may be a later version of a tenant that was in this file. If it is no longer there by its name,
     * that is any new document. Of those that are not YAML it is only the last, where the file may have been cut off.
     */
    List<TenantDocument> successorsOf(
            TenantDocument earlier, @Nullable TenantDocument byName, Predicate<TenantDocument> isNew) {
        return documents.stream()
                .filter(document -> byName == null
                        ? (document.hashes() == null
                                        ? document.equals(documents.get(documents.size() - 1))
                                        : isNew.test(document))
                                || document.hasPartOf(earlier, true)
                        : document.id().equals(earlier.id())
                                || (document.entry() == null && document.hasPartOf(earlier, false)))
                .toList();
    }
}
