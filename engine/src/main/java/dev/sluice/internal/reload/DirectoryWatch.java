package dev.sluice.internal.reload;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_DELETE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_MODIFY;

import dev.sluice.internal.policy.load.Listing;
import dev.sluice.internal.policy.load.PolicyDirectory;
import dev.sluice.internal.policy.load.PolicyFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Watches a directory. The system's notifications make it prompt, and a look at the files' attributes every second or so
 * finds what those miss: network file systems, and links whose targets change.
 */
final class DirectoryWatch implements Watch {
    private static final Duration TO_SETTLE = Duration.ofMillis(300);
    private static final int MAX_READINGS = 6;
    private static final Duration MIN_PAUSE = Duration.ofSeconds(1);
    private static final Duration MAX_PAUSE = Duration.ofSeconds(15);

    /**
     * How many times longer a pause is than a look. Looking takes no more than a hundredth of a core, however many
     * files there are.
     */
    private static final int PAUSE_PER_LOOK = 100;

    private record Stamp(
            Path path, @Nullable Object identity, @Nullable Object modified, long size) {}

    private final Path directory;
    private final WatchService notifications;
    private @Nullable WatchKey registration;
    private List<Stamp> stamps = List.of();
    private List<PolicyFile> files = List.of();
    private long pauseNanos = MIN_PAUSE.toNanos();

    DirectoryWatch(Path directory) {
        this.directory = directory;
        try {
            this.notifications = directory.getFileSystem().newWatchService();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    Listing first() {
        register();
        stamps = look();
        return read();
    }

    private Listing read() {
        Listing listing = PolicyDirectory.read(directory, files);
        files = listing.files();
        return listing;
    }

    /**
     * Waits for a change. Only files that read the same twice in a row count: anything else is an editor or the kubelet
     * at work.
     */
    @Override
    public Listing next() throws InterruptedException {
        while (!isNotified() && look().equals(stamps)) {
            register();
        }
        Listing listing = read();
        for (int readings = 1; readings < MAX_READINGS; readings++) {
            Thread.sleep(TO_SETTLE.toMillis());
            takeNews(notifications.poll());
            Listing again = first();
            if (again.equals(listing)) {
                break;
            }
            listing = again;
        }
        return listing;
    }

    /** Waits out one pause, unless there is news. A log file in the same directory is none. */
    private boolean isNotified() throws InterruptedException {
        long end = System.nanoTime() + pauseNanos;
        for (long left = pauseNanos; left > 0; left = end - System.nanoTime()) {
            if (takeNews(notifications.poll(left, TimeUnit.NANOSECONDS))) {
                return true;
            }
        }
        return false;
    }

    private static boolean takeNews(@Nullable WatchKey key) {
        if (key == null) {
            return false;
        }
        boolean news = key.pollEvents().stream()
                .anyMatch(event -> !(event.context() instanceof Path name)
                        || name.toString().equals("..data")
                        || PolicyDirectory.isPolicyName(name.toString()));
        return !key.reset() || news;
    }

    /** Asks for notifications. It does so each time, since the name may lead to another directory by now. */
    private void register() {
        try {
            WatchKey key = directory.register(notifications, ENTRY_CREATE, ENTRY_MODIFY, ENTRY_DELETE);
            if (registration != null && !registration.equals(key)) {
                registration.cancel();
            }
            registration = key;
        } catch (IOException leftToLooking) {
            registration = null;
        }
    }

    private List<Stamp> look() {
        long start = System.nanoTime();
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.filter(path ->
                            PolicyDirectory.isPolicyName(path.getFileName().toString()))
                    .map(DirectoryWatch::stampOf)
                    .toList();
        } catch (IOException | UncheckedIOException e) {
            return List.of();
        } finally {
            long pause = Math.max(MIN_PAUSE.toNanos(), PAUSE_PER_LOOK * (System.nanoTime() - start));
            pauseNanos = Math.min(pause, MAX_PAUSE.toNanos());
        }
    }

    private static Stamp stampOf(Path path) {
        try {
            BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
            return new Stamp(path, file.fileKey(), file.lastModifiedTime(), file.size());
        } catch (IOException e) {
            return new Stamp(path, null, null, 0);
        }
    }

    @Override
    public void close() {
        try {
            notifications.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
