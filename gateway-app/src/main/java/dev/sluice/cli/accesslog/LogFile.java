package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.CommandFailure;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Phrases;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BoundedInputStream;
import org.jspecify.annotations.Nullable;

/** One log, as far as it has been read. A file whose turn has not come is not kept open. */
final class LogFile {
    static final String STANDARD_INPUT = "-";

    private final String name;
    private final Path path;
    private final LineParser parser;
    private final Legibility legibility;
    private final SkippedLines skipped;
    private @Nullable Lines lines;
    private @Nullable BoundedInputStream bytes;
    private long number;
    private long timeBefore = Long.MAX_VALUE;
    private @Nullable Entry next;

    /** Reads up to the first request. */
    LogFile(String name, Path path, Formats formats, EntryReader entries, SkippedLines skipped) {
        this.name = name;
        this.path = path;
        this.parser = new LineParser(formats, entries);
        this.legibility = new Legibility(formats);
        this.skipped = skipped;
        advance();
        if (size() > 0) {
            close();
        }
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
                    take((line.charAt(0) == '\uFEFF' ? line.substring(1) : line).strip());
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
            legibility.check();
        }
    }

    private void take(String text) {
        Line line = parser.parse(text);
        legibility.note(line, text, this::origin);
        if (line instanceof Entry entry) {
            next = entry;
        } else if (line != Line.Other.COMMENT) {
            skipped.add(origin());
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
