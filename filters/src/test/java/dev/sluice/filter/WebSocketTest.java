package dev.sluice.filter;

import dev.sluice.testing.Client;
import dev.sluice.testing.Upstream;
import dev.sluice.testing.WebSocketCases;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class WebSocketTest implements WebSocketCases {

    @TempDir
    static Path directory;

    @AutoClose
    final TestGateway gateway = new TestGateway()
            .set("sluice.access-log.enabled=true", "sluice.access-log.file=" + accessLog())
            .route("socket", FILTERS)
            .start();

    @Override
    public Client client() {
        return gateway.client();
    }

    @Override
    public Upstream upstream() {
        return gateway.upstream();
    }

    @Override
    public Path accessLog() {
        return directory.resolve("access.log");
    }
}
