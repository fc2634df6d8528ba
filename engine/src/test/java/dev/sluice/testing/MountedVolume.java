package dev.sluice.testing;

import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.Digests;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.util.FileSystemUtils;

/** A directory that changes as the kubelet changes a mounted ConfigMap. */
public final class MountedVolume {
    private final Path directory;
    private final Map<String, String> files = new HashMap<>();
    private int generation;

    public MountedVolume(Path directory) {
        this.directory = directory;
    }

    public static String tenant(String name, String plan, String... keys) {
        return Stream.of(keys)
                .map(key -> "{id: %s, sha256: %s}".formatted(key, Digests.ofKey(key)))
                .collect(joining(", ", "tenant: %s\nplan: %s\nkeys: [".formatted(name, plan), "]\n"));
    }

    /** Null removes the file. Nothing shows until {@link #swap}. */
    public MountedVolume put(String name, String content) {
        files.put(name, content);
        return this;
    }

    public void swap() throws IOException {
        Path data = Files.createDirectories(directory.resolve("..2027_" + ++generation));
        for (Map.Entry<String, String> file : files.entrySet()) {
            if (file.getValue() != null) {
                Files.writeString(data.resolve(file.getKey()), file.getValue());
            }
        }
        Path link = Files.createSymbolicLink(directory.resolve("..data_tmp"), data.getFileName());
        Files.move(link, directory.resolve("..data"), StandardCopyOption.ATOMIC_MOVE);
        for (Map.Entry<String, String> file : files.entrySet()) {
            Path visible = directory.resolve(file.getKey());
            if (file.getValue() == null) {
                Files.deleteIfExists(visible);
            } else if (!Files.isSymbolicLink(visible)) {
                Files.createSymbolicLink(visible, Path.of("..data", file.getKey()));
            }
        }
        FileSystemUtils.deleteRecursively(directory.resolve("..2027_" + (generation - 1)));
    }
}
