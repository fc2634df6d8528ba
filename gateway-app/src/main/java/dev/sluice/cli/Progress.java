package dev.sluice.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.LongSupplier;

/** A bar on standard error, if that is a terminal and the job takes a while. */
public final class Progress implements AutoCloseable {
    private static final int WIDTH = 40;
    private static final Duration DRAWING_INTERVAL = Duration.ofMillis(250);

    private final boolean onATerminal = isTerminal();
    private final long totalBytes;
    private long lastDrawn = System.nanoTime();
    private volatile boolean drawn;

    /** Takes 0 if the size is not known. */
    public Progress(long totalBytes) {
        this.totalBytes = totalBytes;
    }

    public void show(LongSupplier bytesRead) {
        if (onATerminal && System.nanoTime() - lastDrawn > DRAWING_INTERVAL.toNanos()) {
            long read = bytesRead.getAsLong();
            int filled = totalBytes == 0 ? 0 : (int) Math.min(WIDTH, WIDTH * read / totalBytes);
            System.err.print(
                    "\r" + (totalBytes == 0 ? "" : "[" + "#".repeat(filled) + " ".repeat(WIDTH - filled) + "] ")
                            + Table.text(read >> 20) + " MB");
            lastDrawn = System.nanoTime();
            drawn = true;
        }
    }

    /** Whether someone is watching. Java's console is there only if standard output is a terminal too. */
    @SuppressWarnings("SystemConsoleNull")
    private static boolean isTerminal() {
        try {
            return Path.of("/proc/self/fd/2").toRealPath().toString().matches("/dev/(pts|tty).*");
        } catch (IOException notLinux) {
            return System.console() != null;
        }
    }

    @Override
    public void close() {
        if (drawn) {
            System.err.print("\r" + " ".repeat(WIDTH + 20) + "\r");
        }
    }
}
