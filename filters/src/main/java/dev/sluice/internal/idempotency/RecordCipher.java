package dev.sluice.internal.idempotency;

import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.store.StoreException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Names one key's record, and encrypts it. Responses can hold anything, so each is encrypted with a secret that only
 * the same owner and key can make again.
 */
final class RecordCipher {
    private static final int NONCE_BYTES = 12;
    private static final int TAG_BITS = 128;
    private static final int NAME_LENGTH = 22;

    /** Seeded once, after which it reads nothing from the system. */
    private static final SecureRandom NONCES = generator();

    private final String name;
    private final SecretKeySpec secret;

    private RecordCipher(List<String> owner, String key, int nameLength) {
        Function<String, String> digestFor = use -> Digests.of(Stream.of(List.of(use), owner, List.of(key))
                .flatMap(List::stream)
                .toList());
        this.name = "once:" + digestFor.apply("name").substring(0, nameLength);
        this.secret = new SecretKeySpec(Base64.getUrlDecoder().decode(digestFor.apply("secret")), "AES");
    }

    static RecordCipher of(List<String> owner, String key) {
        return new RecordCipher(owner, key, NAME_LENGTH);
    }

    /** For a record of format version 1, which belongs to the exact credentials. */
    static RecordCipher ofVersion1(List<String> credentials, String key) {
        String digest = Digests.of(credentials);
        return new RecordCipher(List.of(digest), key, digest.length());
    }

    String name() {
        return name;
    }

    byte[] seal(IdempotencyRecord kept) {
        byte[] nonce = new byte[NONCE_BYTES];
        NONCES.nextBytes(nonce);
        byte[] sealed = crypt(Cipher.ENCRYPT_MODE, nonce, kept.bytes());
        return ByteBuffer.allocate(NONCE_BYTES + sealed.length)
                .put(nonce)
                .put(sealed)
                .array();
    }

    IdempotencyRecord open(byte[] document) {
        return IdempotencyRecord.of(crypt(
                Cipher.DECRYPT_MODE,
                Arrays.copyOf(document, NONCE_BYTES),
                Arrays.copyOfRange(document, NONCE_BYTES, document.length)));
    }

    private byte[] crypt(int mode, byte[] nonce, byte[] input) {
        try {
            Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
            cipher.init(mode, secret, new GCMParameterSpec(TAG_BITS, nonce));
            return cipher.doFinal(input);
        } catch (GeneralSecurityException e) {
            throw new StoreException(StoreException.Reason.ERROR, "a record of an Idempotency-Key is damaged", false);
        }
    }

    private static SecureRandom generator() {
        try {
            return SecureRandom.getInstance("DRBG");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every JDK has DRBG", e);
        }
    }
}
