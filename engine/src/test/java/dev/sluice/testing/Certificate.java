package dev.sluice.testing;

import java.io.IOException;
import java.nio.file.Path;
import reactor.netty.http.Http2SslContextSpec;
import reactor.netty.http.HttpProtocol;
import reactor.netty.http.server.HttpServer;
import reactor.netty.tcp.SslProvider;

/** A self-signed certificate for the loopback address, and its key, as PEM files. */
public record Certificate(Path file, Path key) {

    public static Certificate in(Path directory) throws IOException {
        return in(directory, "IP:" + Loopback.HOST);
    }

    /** One for other names, such as {@code DNS:localhost}. */
    public static Certificate in(Path directory, String names) throws IOException {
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
                "subjectAltName=" + names,
                "-keyout",
                made.key().toString(),
                "-out",
                made.file().toString());
        return made;
    }

    /** A server on the loopback address that speaks HTTP/2 and HTTP/1.1 with it. */
    public HttpServer server() {
        SslProvider.GenericSslContextSpec<?> tls = Http2SslContextSpec.forServer(file.toFile(), key.toFile());
        return HttpServer.create()
                .host(Loopback.HOST)
                .protocol(HttpProtocol.H2, HttpProtocol.HTTP11)
                .secure(spec -> spec.sslContext(tls));
    }
}
