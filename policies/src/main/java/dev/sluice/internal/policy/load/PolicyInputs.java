package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Phrases;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** What {@code check} is given: directories, files and streams, of policy files or of manifests that hold them. */
public final class PolicyInputs {
    private static final int MAX_MANIFEST_SIZE = 64 * PolicyFile.MAX_SIZE;

    private final Problems problems = new Problems();
    private final Manifests manifests = new Manifests(problems);
    private final List<PolicyFile> plain = new ArrayList<>();
    private final List<String> sources = new ArrayList<>();
    private boolean hasManifests;

    public void add(Path path) {
        sources.add(path.toString());
        if (!Files.exists(path)) {
            problems.error(SourceLocation.of(path.toString(), 0), "no such directory or file");
            return;
        }
        for (Path file : Files.isDirectory(path) ? PolicyDirectory.policyPaths(path, problems) : List.of(path)) {
            try (InputStream in = Files.newInputStream(file)) {
                read(file.toString(), in);
            } catch (IOException e) {
                problems.error(SourceLocation.of(file.toString(), 0), Phrases.unreadable(e));
            }
        }
    }

    public void add(String name, InputStream in) throws IOException {
        sources.add(name);
        read(name, in);
    }

    public Listing listing() {
        String source = String.join(", ", sources);
        if (!hasManifests) {
            return Listing.ofFiles(source, plain, problems.inOrder());
        }
        plain.stream()
                .filter(file -> !file.name().matches("(.*/)?kustomization\\.ya?ml") && !file.isBlank())
                .forEach(file ->
                        problems.warn(file.location(0), "not read: it is no manifest, and the other files are"));
        return manifests.listing(source);
    }

    private void read(String name, InputStream in) throws IOException {
        byte[] bytes = in.readNBytes(MAX_MANIFEST_SIZE + 1);
        String text = textOrNothing(bytes);
        if (bytes.length > MAX_MANIFEST_SIZE) {
            problems.error(SourceLocation.of(name, 0), "larger than 64 MiB");
        } else if (Manifests.isOne(text)) {
            hasManifests = true;
            manifests.read(name, text);
        } else {
            // Files from several directories may share a name.
            plain.add(new PolicyFile(name, name, PolicyFile.isPlatformName(name), 0, bytes));
        }
    }

    /** What is not text is reported when it is parsed as a policy file. */
    private static String textOrNothing(byte[] bytes) {
        try {
            return PolicyFile.decode(bytes);
        } catch (IOException e) {
            return "";
        }
    }
}
