package dev.sluice.cli.accesslog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.util.zip.GZIPInputStream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import org.jspecify.annotations.Nullable;

/**
 * The lines of a stream, gzipped or not. Only the start of an endless line is kept, and a byte that is no text is
 * replaced.
 */
final class Lines implements Closeable {
    private static final int MAX_LENGTH = 64 * 1024;
    private static final int BUFFER = 32 * 1024;

    private final Reader reader;
    private final char[] buffer = new char[BUFFER];
    private final StringBuilder line = new StringBuilder();
    private int at;
    private int end;
    private boolean afterReturn;

    Lines(InputStream raw) throws IOException {
        BufferedInputStream in = new BufferedInputStream(raw, BUFFER) {
            /**
             * Always says that there is more. Gzip takes a pipe with nothing ready for the end, and would drop the rest
             * of concatenated files.
             */
            @Override
            public int available() {
                return 1;
            }
        };
        in.mark(2);
        boolean gzipped = (in.read() | in.read() << 8) == GZIPInputStream.GZIP_MAGIC;
        in.reset();
        BOMInputStream text = BOMInputStream.builder()
                .setInputStream(gzipped ? new GZIPInputStream(in, BUFFER) : in)
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get();
        this.reader = new InputStreamReader(text, requireNonNullElse(text.getBOMCharsetName(), UTF_8.name()));
    }

    /** The next one; null at the end. */
    @Nullable
    String next() throws IOException {
        line.setLength(0);
        while (at < end || fill()) {
            int start = at;
            while (at < end && buffer[at] != '\n' && buffer[at] != '\r' && buffer[at] != 0) {
                at++;
            }
            String piece = String.valueOf(buffer, start, Math.min(at - start, MAX_LENGTH - line.length()));
            afterReturn &= at == start;
            // Zeros are what rotation by truncating leaves at the start of a file.
            char stop = at < end ? buffer[at++] : 0;
            boolean endsALine = stop == '\r' || (stop == '\n' && !afterReturn);
            afterReturn = stop == '\r';
            if (endsALine) {
                // Most lines are one piece, which need not be copied again.
                return line.isEmpty() ? piece : line.append(piece).toString();
            }
            line.append(piece);
        }
        return line.isEmpty() ? null : line.toString();
    }

    private boolean fill() throws IOException {
        at = 0;
        end = reader.read(buffer);
        return end > 0;
    }

    @Override
    public void close() throws IOException {
        reader.close();
    }
}
