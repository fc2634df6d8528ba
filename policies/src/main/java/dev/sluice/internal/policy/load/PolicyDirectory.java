package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Phrases;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the policy files in a directory. */
public final class PolicyDirectory {
    private static final Pattern YAML = Pattern.compile("(?is)[^.].*\\.ya?ml");

    /** What Notepad makes of "acme.yaml". */
    private static final Pattern SAVED_AS_TEXT = Pattern.compile("(?is).*\\.ya?ml\\.txt");

    private PolicyDirectory() {}

    public static Listing read(Path directory) {
        return read(directory, List.of());
    }

    /** Reads it again. A file that has not changed is the one from before, so that it is in memory once. */
    public static Listing read(Path directory, List<PolicyFile> before) {
        Map<PolicyFile, PolicyFile> known = before.stream().collect(Collectors.toMap(file -> file, file -> file));
        Problems problems = new Problems();
        List<PolicyFile> files = policyPaths(directory, problems).stream()
                .map(PolicyFile::read)
                .map(file -> known.getOrDefault(file, file))
                .toList();
        return Listing.ofFiles(directory.toString(), files, problems.inOrder());
    }

    /**
     * Whether a file of this name is read. Hidden entries are editors' lock files, and the second copy of everything in
     * a mounted ConfigMap.
     */
    public static boolean isPolicyName(String name) {
        return YAML.matcher(name).matches();
    }

    static List<Path> policyPaths(Path directory, Problems problems) {
        List<Path> entries;
        try {
            entries = visibleEntries(directory);
        } catch (IOException e) {
            String cause = Files.isDirectory(directory)
                    ? Phrases.unreadable(e)
                    : Files.exists(directory)
                            ? "expected a directory of policy files, found a file"
                            : "no such directory";
            problems.error(SourceLocation.of(directory.toString(), 0), cause);
            return List.of();
        }
        return entries.stream().filter(path -> isRead(path, problems)).toList();
    }

    private static boolean isRead(Path path, Problems problems) {
        SourceLocation location = SourceLocation.of(path.toString(), 0);
        if (Files.isDirectory(path)) {
            if (!nameOf(path).equals(TestCases.DIRECTORY) && holdsPolicies(path)) {
                problems.warn(location, "not read: policy files belong directly in " + path.getParent());
            }
        } else if (SAVED_AS_TEXT.matcher(nameOf(path)).matches()) {
            problems.warn(location, "not read: a policy file's name ends in .yaml or .yml");
        } else if (isPolicyName(nameOf(path))) {
            if (!Files.notExists(path)) {
                return true;
            }
            problems.error(location, "a link to a file that does not exist");
        }
        return false;
    }

    private static boolean holdsPolicies(Path subdirectory) {
        try {
            return visibleEntries(subdirectory).stream().anyMatch(entry -> isPolicyName(nameOf(entry)));
        } catch (IOException notOurs) {
            return false;
        }
    }

    private static List<Path> visibleEntries(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.filter(entry -> !nameOf(entry).startsWith("."))
                    .sorted()
                    .toList();
        } catch (UncheckedIOException e) {
            throw new IOException(e);
        }
    }

    private static String nameOf(Path path) {
        return path.getFileName().toString();
    }
}
