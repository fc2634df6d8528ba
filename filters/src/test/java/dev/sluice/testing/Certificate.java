package dev.sluice.testing;

import java.io.IOException;
import java.nio.file.Path;

/** A self-signed certificate for the loopback address, and its key, as PEM files. */
public record Certificate(Path file, Path key) {

    public static Certificate in(Path directory) throws IOException {
        Certificate made = new Certificate(directory.resolve("cert.pem"), directory.resolve("key.pem"));
        Processes.outputOf(
                "openssl",
                "req",
                "-x509",
                "-newkey",
                "rsa:2048",
                "-nodes",
                "-days",
                "2",
                "-subj",
                "/CN=localhost",
                "-addext",
                "subjectAltName=IP:" + Loopback.HOST,
                "-keyout",
                made.key().toString(),
                "-out",
                made.file().toString());
        return made;
    }
}
