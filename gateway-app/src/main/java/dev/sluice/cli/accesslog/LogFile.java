package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.CommandFailure;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.load.Phrases;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BoundedInputStream;
import org.jspecify.annotations.Nullable;

/** One log, as far as it has been read. A file whose turn has not come is not kept open. */
final class LogFile {
    static final String STANDARD_INPUT = "-";
    private static final String FORMATS =
            "Common or Combined (Apache, NGINX, ingress-nginx), Envoy's default with X-Forwarded-For, AWS ALB, or Sluice's JSON; plain or gzipped";

    private final String name;
    private final Path path;
    private final LineParser parser;
    private final SkippedLines skipped;
    private @Nullable Lines lines;
    private @Nullable BoundedInputStream bytes;
    private long number;
    private long timeBefore = Long.MAX_VALUE;
    private @Nullable Entry next;

    /** Reads up to the first request. */
    LogFile(String name, Path path, LineParser parser, SkippedLines skipped) {
        this.name = name;
        this.path = path;
        this.parser = parser;
        this.skipped = skipped;
        long before = skipped.count();
        advance();
        if (next == null && skipped.count() > before) {
            throw CommandFailure.failed(name + ": no line has a client and a time. Expected " + FORMATS);
        }
        if (size() > 0) {
            close();
        }
    }

    static CommandFailure nothingIn(List<String> names) {
        return CommandFailure.failed(Phrases.listed(names) + ": there is no line. Expected " + FORMATS);
    }

    /** The next one; null at the end. */
    @Nullable
    Entry next() {
        return next;
    }

    /** How far the log has got. One line with a wrong date, far ahead, does not move this. */
    long position() {
        return Math.min(timeBefore, requireNonNull(next).time());
    }

    /** The file and line that {@link #next} is from. */
    Origin origin() {
        return new Origin(name, (int) Math.min(number, Integer.MAX_VALUE));
    }

    void advance() {
        try {
            Lines open = lines == null ? open() : lines;
            timeBefore = next == null ? timeBefore : next.time();
            next = null;
            for (String line; next == null && (line = open.next()) != null; ) {
                number++;
                if (!line.isBlank()) {
                    // Files that were joined have byte order marks inside.
                    next = parser.parse(
                            line.charAt(0) == '\uFEFF' ? line.substring(1).strip() : line.strip());
                    if (next == null) {
                        skipped.add(origin());
                    }
                }
            }
        } catch (IOException e) {
            throw CommandFailure.failed(name + ": "
                    + (e instanceof EOFException
                            ? "the gzip data is cut short"
                            : Files.isDirectory(path) ? "expected a log, found a directory" : Phrases.unreadable(e)));
        }
        if (next == null) {
            close();
        }
    }

    /** 0 for a pipe. */
    long size() {
        return !path.toString().equals(STANDARD_INPUT) && Files.isRegularFile(path)
                ? path.toFile().length()
                : 0;
    }

    long bytesRead() {
        return bytes == null ? 0 : bytes.getCount();
    }

    private Lines open() throws IOException {
        bytes = BoundedInputStream.builder()
                .setInputStream(path.toString().equals(STANDARD_INPUT) ? System.in : Files.newInputStream(path))
                .get();
        lines = new Lines(bytes);
        for (long read = 0; read < number; read++) {
            lines.next();
        }
        return lines;
    }

    private void close() {
        IOUtils.closeQuietly(lines);
        lines = null;
    }
}
