package dev.sluice.app;

import static java.nio.charset.StandardCharsets.US_ASCII;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxy;
import ch.qos.logback.core.UnsynchronizedAppenderBase;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends a process whose heap has run out, so that it is restarted and does not limp on. The JVM has a flag for that, which
 * a jar cannot set. Netty and Reactor catch every error and log it, so the log is watched too.
 */
final class ExitOnOutOfMemory extends UnsynchronizedAppenderBase<ILoggingEvent> {

    /** The exit code of the JVM's own flag. */
    private static final int EXIT_CODE = 3;

    private static final byte[] MESSAGE = "Out of memory. Give Sluice a larger heap, with -Xmx\n".getBytes(US_ASCII);

    /** Installs it, once logging has been set up. */
    static void install() {
        ExitOnOutOfMemory appender = new ExitOnOutOfMemory();
        appender.start();
        Logger root = LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
        ((ch.qos.logback.classic.Logger) root).addAppender(appender);
        // This links the check, which later there may be no memory for.
        check(new Error());
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            check(error);
            root.error("The thread {} has failed", thread.getName(), error);
        });
    }

    @Override
    protected void append(ILoggingEvent event) {
        if (event.getThrowableProxy() instanceof ThrowableProxy logged) {
            check(logged.getThrowable());
        }
    }

    /** A lack of buffers outside the heap is the same error, but passes when a request ends. */
    static void check(Throwable error) {
        for (Throwable cause = error; cause != null; cause = cause.getCause()) {
            String what = cause instanceof OutOfMemoryError ? String.valueOf(cause.getMessage()) : "";
            if (what.contains("heap") || what.contains("GC overhead") || what.contains("Metaspace")) {
                System.err.write(MESSAGE, 0, MESSAGE.length);
                Runtime.getRuntime().halt(EXIT_CODE);
            }
        }
    }
}
