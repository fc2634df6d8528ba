package dev.sluice.app;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.cli.Report;
import dev.sluice.internal.policy.Digests;
import java.security.SecureRandom;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

@Command(name = "key", description = "Make a random API key, and print its entry for a tenant's file.")
final class KeyCommand implements Runnable {

    private static final int RANDOM_BYTES = 24;
    private static final SecureRandom RANDOM = new SecureRandom();

    @Option(
            names = "--id",
            paramLabel = "NAME",
            converter = Id.class,
            description = "What to call the key; keys with one id share counters. Default: a new id.")
    private @Nullable String id;

    @Mixin
    private final Report report = new Report();

    private record Json(String key, String id, String sha256) {}

    /** A random key. The prefix lets secret scanners recognise a key that has leaked. */
    static String newSecret() {
        byte[] bytes = new byte[RANDOM_BYTES];
        RANDOM.nextBytes(bytes);
        return "sluice_" + HexFormat.of().formatHex(bytes);
    }

    @Override
    public void run() {
        String secret = newSecret();
        String hash = Digests.ofKey(secret);
        String name = requireNonNullElse(id, "key-" + hash.substring(0, 8));
        report.print("""
                Give this key to the client. It is stored nowhere, and cannot be shown again:

                  %s

                Add this entry to the tenant's file:

                keys:
                  - {id: %s, sha256: %s}
                """.formatted(secret, name, hash), new Json(secret, name, hash));
    }

    /** Accepts only an id that YAML reads back as the same text without quotes. */
    static final class Id implements ITypeConverter<String> {
        @Override
        public String convert(String text) {
            if (!text.matches("\\w[\\w.-]{0,63}") || text.equalsIgnoreCase("null")) {
                throw new TypeConversionException(
                        "expected a name of up to 64 letters, digits, dots, dashes and underscores");
            }
            return text;
        }
    }
}
