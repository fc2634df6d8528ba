package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.RawUpstream;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class InterimResponsesTest {

    @AutoClose
    static final RawUpstream upstream = new RawUpstream();

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .routes("{id: raw, uri: '%s', predicates: ['Path=/**']}".formatted(upstream.url()))
            .start();

    @ParameterizedTest
    @ValueSource(strings = {"100 Continue", "102 Processing", "103 Early Hints", "199 Unheard Of"})
    void eachClientGetsItsOwnResponseAfterAnInterimOne(String status) throws IOException {
        upstream.run(wire -> {
            while (true) {
                String name = wire.head().split("[ /]+", -1)[1];
                for (int i = 0; i < 2; i++) {
                    wire.send("HTTP/1.1 " + status + "\nLink: </a.css>; rel=preload\n\n");
                    Thread.sleep(50);
                }
                wire.send("HTTP/1.1 200 OK\nSet-Cookie: user=" + name + "\nContent-Length: 0\n\n");
            }
        });

        for (String name : List.of("ana", "bo", "cy")) {
            Reply reply = gateway.client().send("GET /" + name);
            assertThat(reply.status()).isEqualTo(200);
            assertThat(reply.header("Set-Cookie")).isEqualTo("user=" + name);
        }
    }
}
