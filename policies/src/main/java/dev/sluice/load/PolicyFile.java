package dev.sluice.load;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** A policy file before it is parsed, wherever it came from. */
public final class PolicyFile {

    static final int LARGEST = 1024 * 1024;

    private static final Pattern PLATFORM = Pattern.compile("(?is)(.*[/\\\\])?platform\\.ya?ml");

    private final String name;
    private final byte[] content;

    /** The name appears in messages, and tells the platform's file from those of tenants. */
    public PolicyFile(String name, byte[] content) {
        this.name = name;
        this.content = content.clone();
    }

    /** Reads just enough of an oversized file to know that it is. */
    public static PolicyFile read(String name, InputStream in) throws IOException {
        return new PolicyFile(name, in.readNBytes(LARGEST + 1));
    }

    String name() {
        return name;
    }

    boolean isPlatform() {
        return PLATFORM.matcher(name).matches();
    }

    boolean isTooLarge() {
        return content.length > LARGEST;
    }

    /** No-break spaces, which come with text copied from a web page, become the plain ones that they look like. */
    String text() throws IOException {
        StringWriter text = new StringWriter();
        new UnicodeReader(new ByteArrayInputStream(content)).transferTo(text);
        return text.toString().replaceAll("\\p{Zs}", " ");
    }
}
