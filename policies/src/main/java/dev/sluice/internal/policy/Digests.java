package dev.sluice.internal.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;

/** SHA-256, as keys and counters use it. Stored data depends on both forms. */
public final class Digests {

    private static final ThreadLocal<MessageDigest> SHA_256 = ThreadLocal.withInitial(Digests::sha256);

    private Digests() {}

    /** What a tenant's file holds in place of the key. */
    public static String ofKey(String secret) {
        return HexFormat.of().formatHex(SHA_256.get().digest(secret.getBytes(UTF_8)));
    }

    /** A digest in URL-safe Base64. Each part is preceded by its length, so no two lists run together. */
    public static String of(List<String> parts) {
        byte[][] encoded = new byte[parts.size()][];
        int size = 0;
        for (int i = 0; i < encoded.length; i++) {
            encoded[i] = parts.get(i).getBytes(UTF_8);
            size += Integer.BYTES + encoded[i].length;
        }
        ByteBuffer input = ByteBuffer.allocate(size);
        for (byte[] part : encoded) {
            input.putInt(part.length).put(part);
        }
        return Base64.getUrlEncoder()
                .withoutPadding()
                .encodeToString(SHA_256.get().digest(input.array()));
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every Java runtime has SHA-256", e);
        }
    }
}
