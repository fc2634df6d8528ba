package dev.sluice.internal.metering;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.Map;
import java.util.zip.CRC32;
import tools.jackson.databind.json.JsonMapper;

/**
 * Bedrock's binary stream. Numbers are big-endian, and a message of the type {@code chunk} has the model's own event in Base64.
 *
 * <pre>
 * message = int32 length of it all, int32 length of the headers, CRC-32 so far, header..., JSON, CRC-32 so far
 * header  = int8 length, name, 7 for a string, int16 length, value
 * </pre>
 */
final class AwsEventStream implements Framing {

    private static final int PRELUDE = 12;
    private static final int CHECKSUM = 4;
    private static final int MAX_KEPT_HEADERS = 512;
    private static final String CHUNK = new String(header(":event-type", "chunk"), ISO_8859_1);
    private static final String BYTES = "\"bytes\":\"";

    private final JsonScanner json;
    private final StringBuilder headers = new StringBuilder();
    private final byte[] quantum = new byte[4];
    private long lengths;
    private long position;
    private boolean isChunk;

    /** How much of {@link #BYTES} a chunk has had. It is all of that while the Base64 comes. */
    private int matched;

    private int filled;

    AwsEventStream(JsonScanner json) {
        this.json = json;
    }

    @Override
    public boolean accept(byte next) {
        long at = position++;
        long length = lengths >>> Integer.SIZE;
        long body = PRELUDE + (lengths & 0xFFFF_FFFFL);
        if (at < Long.BYTES) {
            lengths = (lengths << Byte.SIZE) | (next & 0xFF);
            return false;
        }
        if (at == body) {
            isChunk = headers.indexOf(CHUNK) >= 0;
        }
        if (at < body) {
            headers.append(headers.length() < MAX_KEPT_HEADERS ? String.valueOf((char) (next & 0xFF)) : "");
        } else if (at < length - CHECKSUM && isChunk) {
            unwrap(next);
        } else if (at < length - CHECKSUM) {
            json.accept(next);
        }
        if (position < length) {
            return false;
        }
        position = matched = filled = 0;
        headers.setLength(0);
        json.reset();
        return true;
    }

    private void unwrap(byte next) {
        if (matched < BYTES.length()) {
            matched = next == BYTES.charAt(matched) ? matched + 1 : next == '"' ? 1 : next == ' ' ? matched : 0;
        } else if (next == '"') {
            matched = 0;
        } else if (next != '\\') {
            quantum[filled++] = next;
        }
        if (filled == quantum.length) {
            filled = 0;

            for (byte decoded : decode()) {
                json.accept(decoded);
            }
        }
    }

    private byte[] decode() {
        try {
            return Base64.getDecoder().decode(quantum);
        } catch (IllegalArgumentException notBase64) {
            matched = 0;
            return new byte[0];
        }
    }

    @Override
    public boolean startsAnEvent(byte next) {
        return true;
    }

    @Override
    public byte[] error(String name, String unused, String message) {
        byte[] type = header(":message-type", "exception");
        byte[] kind = header(":exception-type", "throttlingException");
        byte[] content = header(":content-type", "application/json");
        byte[] body = JsonMapper.shared().writeValueAsBytes(Map.of("message", message));
        int headersLength = type.length + kind.length + content.length;
        ByteBuffer out = ByteBuffer.allocate(PRELUDE + headersLength + body.length + CHECKSUM);
        putChecksum(out.putInt(out.capacity()).putInt(headersLength));
        putChecksum(out.put(type).put(kind).put(content).put(body));
        return out.array();
    }

    private static void putChecksum(ByteBuffer out) {
        CRC32 checksum = new CRC32();
        checksum.update(out.duplicate().flip());
        out.putInt((int) checksum.getValue());
    }

    private static byte[] header(String name, String value) {
        return ByteBuffer.allocate(name.length() + value.length() + 4)
                .put((byte) name.length())
                .put(name.getBytes(ISO_8859_1))
                .put((byte) 7)
                .putShort((short) value.length())
                .put(value.getBytes(ISO_8859_1))
                .array();
    }
}
