package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.Progress;
import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.springframework.util.ReflectionUtils;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The logs that a command is given, and how to read their clients. */
public final class Logs {
    private static final int BYTES_IN_A_BATCH = 1 << 20;

    private record Grouped<G>(Entry entry, G group) {}

    @Parameters(
            paramLabel = "LOG",
            arity = "1..*",
            description = "Access logs, plain or gzipped; - for standard input.")
    private List<String> names = List.of();

    @Option(
            names = "--log-format",
            paramLabel = "FORMAT",
            description = "A format's name, NGINX's log_format or Apache's LogFormat. Default: recognise a known one.")
    private List<String> logFormats = List.of();

    @Option(
            names = "--field",
            paramLabel = "NAME=PATH",
            description = "Where a log of JSON has a field, as in client=request.client_ip.")
    private List<String> fields = List.of();

    @Option(
            names = "--trusted-proxies",
            paramLabel = "CIDR",
            split = ",",
            description = "Look past these in a logged X-Forwarded-For.")
    private List<String> trustedProxies = List.of();

    @Option(
            names = "--ipv6-prefix",
            paramLabel = "N",
            description = "How many bits of an IPv6 address make one client. Default: 64.")
    private int ipv6Prefix = 64;

    private final Map<String, Path> copies = new HashMap<>();

    /** Copies each pipe to a private file, so that it can be read twice. */
    public void keepPipes() throws IOException {
        for (String name : names) {
            boolean isInput = name.equals(LogFile.STANDARD_INPUT);
            if (isInput
                    || (Files.exists(Path.of(name))
                            && Files.readAttributes(Path.of(name), BasicFileAttributes.class)
                                    .isOther())) {
                Path copy = Files.createTempFile("sluice", ".log");
                copy.toFile().deleteOnExit();
                try (InputStream in = isInput ? System.in : Files.newInputStream(Path.of(name));
                        OutputStream out = Files.newOutputStream(copy)) {
                    in.transferTo(out);
                }
                copies.put(name, copy);
            }
        }
    }

    /**
     * Gives each request to the consumer, with its group. A second thread parses and groups one batch ahead, since the consumer has
     * the most to do.
     */
    public <G> LogSummary read(boolean keepsUserAgents, Function<Entry, G> grouping, BiConsumer<Entry, G> consumer) {
        LogSummary reading = new LogSummary();
        Formats formats = Formats.of(logFormats, fields);
        List<LogFile> files = open(formats, new EntryReader(clients(), keepsUserAgents), reading.skipped());
        Merge merge = new Merge(files, reading);
        ExecutorService parser = Executors.newSingleThreadExecutor();
        try (Progress progress =
                new Progress(files.stream().mapToLong(LogFile::size).sum())) {
            Supplier<List<Grouped<G>>> batches = () -> {
                progress.show(() -> files.stream().mapToLong(LogFile::bytesRead).sum());
                return merge.next(BYTES_IN_A_BATCH).stream()
                        .map(entry -> new Grouped<>(entry, grouping.apply(entry)))
                        .toList();
            };
            for (List<Grouped<G>> batch = batches.get(); !batch.isEmpty(); ) {
                CompletableFuture<List<Grouped<G>>> next = CompletableFuture.supplyAsync(batches, parser);
                batch.forEach(one -> consumer.accept(one.entry(), one.group()));
                batch = next.join();
            }
        } catch (CompletionException e) {
            ReflectionUtils.rethrowRuntimeException(requireNonNull(e.getCause()));
        } finally {
            parser.shutdownNow();
        }
        reading.check(names);
        formats.fields().check();
        return reading;
    }

    private List<LogFile> open(Formats formats, EntryReader entries, SkippedLines skipped) {
        Set<Path> seen = new HashSet<>();
        List<LogFile> files = new ArrayList<>();
        for (String name : names) {
            if (!seen.add(Path.of(name).toAbsolutePath().normalize())) {
                throw CommandFailure.wrongUsage(name + " is given twice, which would double its traffic");
            }
            files.add(new LogFile(
                    name.equals(LogFile.STANDARD_INPUT) ? "standard input" : name,
                    copies.getOrDefault(name, Path.of(name)),
                    formats,
                    entries,
                    skipped));
        }
        return files;
    }

    private Clients clients() {
        if (ipv6Prefix < 1 || ipv6Prefix > 128) {
            throw CommandFailure.wrongUsage("--ipv6-prefix: expected 1 to 128");
        }
        try {
            return new Clients(
                    ipv6Prefix,
                    new AddressRanges(trustedProxies.stream()
                            .map(String::strip)
                            .map(Addresses::range)
                            .toList()));
        } catch (IllegalArgumentException e) {
            throw CommandFailure.wrongUsage("--trusted-proxies: " + e.getMessage());
        }
    }
}
