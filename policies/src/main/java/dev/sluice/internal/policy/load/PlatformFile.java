package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.Platform;
import dev.sluice.internal.policy.Visibility;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One version of the platform's file, parsed.
 *
 * @param reader null if it is not YAML, or empty
 */
record PlatformFile(PolicyFile file, @Nullable PlatformReader reader, List<Problem> problems) {
    static PlatformFile parse(PolicyFile file, Visibility visibility) {
        Problems problems = new Problems();
        List<Value> documents = YamlDocuments.parse(file, problems);
        if (documents.isEmpty() && problems.errorCount() == 0) {
            problems.error(file.location(0), "expected ip, plans or endpoints, found an empty file");
        }
        PlatformReader reader = documents.isEmpty() ? null : new PlatformReader(documents, visibility, problems);
        return new PlatformFile(file, reader, problems.inOrder());
    }

    static boolean isSame(@Nullable PlatformFile one, @Nullable PlatformFile other) {
        return one == null ? other == null : other != null && one.file.equals(other.file);
    }

    boolean isGood() {
        return problems.stream().noneMatch(Problem::isError);
    }

    /** The platform, which only a good file has. */
    Platform platform() {
        return requireNonNull(reader).platform();
    }
}
