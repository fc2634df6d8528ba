package dev.sluice.internal.outbound;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Loopback;
import dev.sluice.testing.RawUpstream;
import java.io.IOException;
import java.net.URI;
import org.junit.jupiter.api.Test;
import reactor.netty.http.client.HttpClient;
import reactor.netty.transport.ProxyProvider;

class OutboundHttpTest {

    @Test
    void aProxyIsLeftToResolveNames() throws IOException {
        try (RawUpstream proxy = new RawUpstream()) {
            proxy.run(wire -> {
                String connect = wire.head();
                wire.send("HTTP/1.1 200 OK\n\n").head();
                wire.send(RawUpstream.ok(connect));
            });
            HttpClient client = HttpClient.newConnection()
                    .proxy(spec -> spec.type(ProxyProvider.Proxy.HTTP)
                            .host(Loopback.HOST)
                            .port(URI.create(proxy.url()).getPort()));

            assertThat(OutboundHttp.withShortDnsCache(client)
                            .get()
                            .uri("http://api.invalid/")
                            .responseContent()
                            .aggregate()
                            .asString()
                            .block())
                    .startsWith("CONNECT api.invalid:80");
        }
    }
}
