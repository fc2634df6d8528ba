package dev.sluice.load;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the policy files in a directory. */
final class PolicyDirectory {

    private static final Pattern YAML = Pattern.compile("(?is).*\\.ya?ml");
    /** What Notepad makes of "acme.yaml". */
    private static final Pattern SAVED_AS_TEXT = Pattern.compile("(?is).*\\.ya?ml\\.txt");

    private PolicyDirectory() {}

    /** Throws only if the directory itself cannot be listed. */
    static List<PolicyFile> read(Path directory, Problems problems) throws IOException {
        List<PolicyFile> files = new ArrayList<>();
        for (Path path : visibleEntries(directory)) {
            Place place = Place.of(path.toString(), 0);
            try {
                if (Files.isDirectory(path)) {
                    if (visibleEntries(path).stream().anyMatch(entry -> is(YAML, entry))) {
                        problems.warn(place, "not read: policy files belong directly in " + directory);
                    }
                } else if (is(YAML, path)) {
                    files.add(readFile(path));
                } else if (is(SAVED_AS_TEXT, path)) {
                    problems.warn(place, "not read: a policy file's name ends in .yaml or .yml");
                }
            } catch (IOException e) {
                problems.error(place, "cannot be read (" + e.getClass().getSimpleName() + ")");
            }
        }
        return files;
    }

    private static PolicyFile readFile(Path path) throws IOException {
        try (InputStream in = Files.newInputStream(path)) {
            return PolicyFile.read(path.toString(), in);
        }
    }

    /** Hidden entries are editors' lock files, and the second copy of everything in a mounted ConfigMap. */
    private static List<Path> visibleEntries(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.filter(entry -> !entry.getFileName().toString().startsWith("."))
                    .sorted()
                    .toList();
        }
    }

    private static boolean is(Pattern name, Path path) {
        return name.matcher(path.getFileName().toString()).matches();
    }
}
