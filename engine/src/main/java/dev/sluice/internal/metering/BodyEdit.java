package dev.sluice.internal.metering;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.util.List;

/** Puts ASCII text in the place of a body's bytes from one offset up to another. */
public record BodyEdit(long from, long to, String text) {

    public long growth() {
        return text.length() - (to - from);
    }

    /** Whether a body has this edit's text in its place. A filter may have changed the body since. */
    public boolean isIn(byte[] body) {
        return from + text.length() <= body.length
                && new String(body, (int) from, text.length(), US_ASCII).equals(text);
    }

    /** The edit that takes an inserted text out again. */
    public BodyEdit undone() {
        return new BodyEdit(from, from + text.length(), "");
    }

    /** Edits the part of a body that starts at an offset. The edits are in order, and do not overlap. */
    public static byte[] apply(List<BodyEdit> edits, byte[] part, long offset) {
        List<BodyEdit> here = edits.stream()
                .filter(edit -> edit.from < offset + part.length && edit.to >= offset)
                .toList();
        if (here.isEmpty()) {
            return part;
        }
        ByteArrayOutputStream edited = new ByteArrayOutputStream(part.length);
        int kept = 0;
        for (BodyEdit edit : here) {
            if (edit.from >= offset) {
                edited.write(part, kept, (int) (edit.from - offset) - kept);
                edited.writeBytes(edit.text.getBytes(US_ASCII));
            }
            kept = (int) Math.min(edit.to - offset, part.length);
        }
        edited.write(part, kept, part.length - kept);
        return edited.toByteArray();
    }
}
