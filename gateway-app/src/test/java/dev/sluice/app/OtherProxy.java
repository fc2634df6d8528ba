package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Processes;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** NGINX or Caddy, in front of Sluice or asking it. */
final class OtherProxy implements AutoCloseable {

    private static final String NGINX_FILES = "access_log off;"
            + Stream.of("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
                    .map(kind -> kind + "_temp_path .;")
                    .collect(Collectors.joining());

    private final int port = Loopback.freePort();
    private final Process process;

    /** On the shipped configuration, with other ports. */
    static OtherProxy asking(String name, Path directory, String sluiceUrl, String apiUrl, boolean failsClosed)
            throws IOException {
        String shipped = Files.readString(Path.of("../proxies", name.equals("nginx") ? "nginx.conf" : "Caddyfile"))
                .replace("127.0.0.1:8080", URI.create(sluiceUrl).getAuthority())
                .replace("127.0.0.1:3000", URI.create(apiUrl).getAuthority())
                .replace(":8079", ":" + Loopback.freePort())
                .replaceFirst("204(;? # While Sluice is away)", failsClosed ? "503$1" : "204$1");
        return new OtherProxy(name, directory, shipped);
    }

    /** NGINX as a load balancer that keeps its connections. */
    static OtherProxy balancer(Path directory, int... ports) throws IOException {
        return new OtherProxy("nginx", directory, """
                events {}
                http {
                  upstream replicas { server 127.0.0.1:%d max_fails=0; server 127.0.0.1:%d max_fails=0; keepalive 64; }
                  server {
                    listen 8000;
                    location / { proxy_pass http://replicas; proxy_http_version 1.1; proxy_set_header Connection ""; }
                  }
                }
                """.formatted(ports[0], ports[1]));
    }

    private OtherProxy(String name, Path directory, String configuration) throws IOException {
        boolean isNginx = name.equals("nginx");
        String local = configuration
                .replace("listen 8000", "listen " + Loopback.HOST + ":" + port)
                .replace(":8000 {", ":" + port + " {\nbind " + Loopback.HOST)
                .replace("\tservers {", "admin off\nservers {")
                .replace("\nhttp {", "\nhttp {" + NGINX_FILES);
        Path home = Files.createTempDirectory(directory, name);
        String file = Files.writeString(home.resolve("configuration"), local).toString();
        ProcessBuilder builder = isNginx
                ? new ProcessBuilder(
                        "nginx",
                        "-p",
                        home.toString(),
                        "-c",
                        file,
                        "-e",
                        "stderr",
                        "-g",
                        "daemon off; master_process off; pid pid;")
                : new ProcessBuilder("caddy", "run", "--adapter", "caddyfile", "--config", file);
        builder.environment().putAll(Map.of("XDG_CONFIG_HOME", home.toString(), "XDG_DATA_HOME", home.toString()));
        Path log = home.resolve("log");
        process = Processes.start(builder.redirectErrorStream(true).redirectOutput(log.toFile()));
        await().ignoreExceptions().untilAsserted(() -> {
            assertThat(process.isAlive()).as(Files.readString(log)).isTrue();
            new Socket(InetAddress.getLoopbackAddress(), port).close();
        });
    }

    Client client() {
        return new Client(port);
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
