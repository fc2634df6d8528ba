package dev.sluice.internal.policy.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Phrases;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** A policy file before it is parsed, wherever it came from. */
public final class PolicyFile {
    static final int MAX_SIZE = 1024 * 1024;

    /** How much of a file is read. One that has outgrown the largest size can still revoke keys. */
    private static final int MAX_READ = 8 * MAX_SIZE;

    private static final Pattern PLATFORM = Pattern.compile("(?is)platform\\.ya?ml");
    private static final Pattern LINE = Pattern.compile(".*(?:\\R|\\z)");
    private static final Pattern DOCUMENT_START = Pattern.compile("---(?:\\s|\\z)");
    private static final Pattern DIRECTORY = Pattern.compile("(?s)^.*[/\\\\]");

    /**
     * A file as it is kept outside the process.
     *
     * @param id the same on every replica, wherever that has mounted the file
     * @param digest of the file as it was written
     * @param text without its comments, in which people note keys
     * @param linesBefore where the text is in its file; null if it is a whole file
     */
    public record Saved(
            String id,
            String name,
            String digest,
            String text,
            @Nullable Integer linesBefore) {

        public Saved {
            Stream.of(id, name, digest, text).forEach(Objects::requireNonNull);
        }

        /** The id without the tenant's name that follows it in a document's. */
        String fileId() {
            return id.split("\n", 2)[0];
        }
    }

    private final String id;
    private final String name;
    private final boolean platform;
    private final int linesBefore;
    private final byte[] content;
    private final String digest;
    private @Nullable String failure;

    /** The name appears in messages, and tells the platform's file from those of tenants. */
    public PolicyFile(String name, byte[] content) {
        this(idOf(name), name, isPlatformName(name), 0, content);
    }

    PolicyFile(String id, String name, boolean platform, int linesBefore, byte[] content) {
        this(id, name, platform, linesBefore, content.clone(), Digests.of(List.of(new String(content, ISO_8859_1))));
    }

    private PolicyFile(String id, String name, boolean platform, int linesBefore, byte[] content, String digest) {
        this.id = id;
        this.name = name;
        this.platform = platform;
        this.linesBefore = linesBefore;
        this.content = content;
        this.digest = digest;
    }

    /** Reads a file, within a bound. One that cannot be read is broken, not absent. */
    static PolicyFile read(Path path) {
        try (InputStream in = Files.newInputStream(path)) {
            return new PolicyFile(path.toString(), in.readNBytes(MAX_READ + 1));
        } catch (IOException e) {
            PolicyFile unreadable =
                    new PolicyFile(path.toString(), Phrases.unreadable(e).getBytes(UTF_8));
            unreadable.failure = Phrases.unreadable(e);
            return unreadable;
        }
    }

    static PolicyFile of(Saved saved) {
        return new PolicyFile(
                saved.fileId(),
                saved.name(),
                false,
                requireNonNullElse(saved.linesBefore(), 0),
                saved.text().getBytes(UTF_8),
                saved.digest());
    }

    /** Its stored form under another id, which only a file without an error has. */
    Saved savedAs(String otherId) {
        return new Saved(otherId, name, digest, YamlDocuments.withoutComments(this), linesBefore);
    }

    /**
     * Its YAML documents, each as a file. They are cut apart before they are parsed, so that a syntax error costs only
     * one of them. That is safe, as no value can have {@code ---} at the start of a line.
     */
    List<PolicyFile> documents() {
        String text;
        Charset charset = UTF_8;
        try {
            text = failure() == null ? text() : "";
        } catch (IOException reportedWhenParsed) {
            // Byte for byte, so that only the document with the wrong byte fails.
            charset = ISO_8859_1;
            text = new String(content, charset);
        }
        List<PolicyFile> documents = new ArrayList<>();
        int start = 0;
        int startLine = 0;
        boolean inDirectives = false;
        Matcher line = LINE.matcher(text);
        for (int number = 0; line.find(); number++) {
            boolean isDirective = line.group().startsWith("%");
            if (isDirective || DOCUMENT_START.matcher(line.group()).lookingAt()) {
                if (!inDirectives && line.start() > start) {
                    documents.add(part(text.substring(start, line.start()).getBytes(charset), startLine));
                    start = line.start();
                    startLine = number;
                }
                inDirectives = isDirective;
            }
        }
        documents.add(documents.isEmpty() ? this : part(text.substring(start).getBytes(charset), startLine));
        return documents;
    }

    private PolicyFile part(byte[] bytes, int line) {
        return new PolicyFile(id, name, platform, linesBefore + line, bytes);
    }

    String id() {
        return id;
    }

    String name() {
        return name;
    }

    String digest() {
        return digest;
    }

    boolean isPlatform() {
        return platform;
    }

    /** Where a line of this text is, which for an entry of a manifest is further down. */
    SourceLocation location(int line) {
        return SourceLocation.of(name, linesBefore + line);
    }

    /** Whether it has this name or hash anywhere, in any letter case. */
    boolean mentions(String word) {
        return Pattern.compile("(?iu)(?<![\\w-])" + Pattern.quote(word) + "(?![\\w-])")
                .matcher(new String(content, UTF_8))
                .find();
    }

    int size() {
        return content.length;
    }

    /** Its text without comments, if it is too large to parse and yet was read whole; else null. */
    @Nullable
    String oversizedText() {
        return size() > MAX_SIZE && size() <= MAX_READ
                ? new String(content, UTF_8).replaceAll("(?m)(^|\\s)#.*", " ")
                : null;
    }

    /** Why it cannot be parsed at all; null if it may be. */
    @Nullable
    String failure() {
        return content.length > MAX_SIZE ? "larger than 1 MiB; split it into several files" : failure;
    }

    /** Whether it is empty, as it is for a moment while it is rewritten in place. */
    boolean isBlank() {
        return new String(content, UTF_8).isBlank();
    }

    /** No-break spaces, which come with text copied from a web page, become the plain ones that they look like. */
    String text() throws IOException {
        return decode(content).replaceAll("\\p{Zs}", " ");
    }

    static String decode(byte[] bytes) throws IOException {
        StringWriter text = new StringWriter();
        new UnicodeReader(new ByteArrayInputStream(bytes)).transferTo(text);
        return text.toString();
    }

    static boolean isPlatformName(String name) {
        return PLATFORM.matcher(idOf(name)).matches();
    }

    private static String idOf(String name) {
        return DIRECTORY.matcher(name).replaceFirst("");
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof PolicyFile file && id.equals(file.id) && digest.equals(file.digest);
    }

    @Override
    public int hashCode() {
        return digest.hashCode();
    }
}
