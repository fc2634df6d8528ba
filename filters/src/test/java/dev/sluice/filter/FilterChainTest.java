package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Upstream;
import java.net.URI;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.WebSocket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Sluice among Gateway's other filters and features. */
@Tag("slow")
class FilterChainTest {

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .behindProxy()
            .set("spring.cloud.gateway.server.webflux.default-filters[0]=RemoveResponseHeader=Server")
            .set("spring.cloud.gateway.server.webflux.default-filters[1]=StripPrefix=1")
            .set("spring.cloud.gateway.server.webflux.default-filters[2].name=IpRateLimit")
            .set("spring.cloud.gateway.server.webflux.default-filters[2].args.name=everywhere")
            .set("spring.cloud.gateway.server.webflux.default-filters[2].args.limit=50/d")
            .route("plain", "")
            .route("burst", "'IpRateLimit=1/h,3'")
            .route("tight-first", "IpRateLimit=2/d, IpRateLimit=5/d")
            .route("tight-last", "IpRateLimit=5/d, IpRateLimit=2/d")
            .route("twice", "{name: IpRateLimit, args: {name: everywhere, limit: 50/d}}")
            .route(
                    "retry",
                    "'Retry=3,SERVICE_UNAVAILABLE,GET', IpRateLimit=9/d, {name: IpRateLimit, args: {name: late, limit: 8/d, order: 10}}")
            .route(
                    "stripped",
                    "RemoveResponseHeader=Retry-After, 'SetResponseHeader=X-A,b', {name: EndpointRateLimit, args: {limit: 1/d, match: [/nothing, /stripped/a], onStoreFailure: open}}")
            .route("late", """
                    'SetRequestHeader=X-User,ana', RemoveResponseHeader=X-B, 'SetResponseHeader=X-A,b', 'AddResponseHeader=X-C,d',
                    DedupeResponseHeader=X-C, 'RewriteResponseHeader=X-C,d,e', SetStatus=202,
                    {name: KeyRateLimit, args: {name: user, limit: 1/d, by: 'header:X-User', match: /late/**, order: 100}}""".replace('\n', ' '))
            .routes(
                    "{id: cors, uri: '${upstream}', predicates: ['Path=/cors/**'], filters: [IpRateLimit=0/s], metadata: {cors: {allowedOrigins: 'https://app.example', allowedMethods: GET, allowCredentials: true}}}")
            .route("no-cors", "IpRateLimit=1/d")
            .routes("{id: down, uri: '" + Loopback.url(Loopback.freePort()) + "', predicates: ['Path=/down/**']}")
            .start();

    private static final AtomicInteger addresses = new AtomicInteger();

    private final Client client = gateway.client().from("203.0.113." + addresses.incrementAndGet());
    private final Upstream upstream = gateway.upstream();

    @BeforeEach
    void forgetEarlierRequests() {
        upstream.reset();
    }

    @Test
    void theShortcutTakesALimitAndABurst() {
        assertThat(client.statuses(4, "GET /burst")).containsExactly(200, 200, 200, 429);
    }

    @ParameterizedTest
    @CsvSource({"tight-first, tight-first-ip-1", "tight-last, tight-last-ip-2"})
    void twoInlineLimitsBothHoldAndAreNamedAfterTheirPlace(String route, String name) {
        assertThat(client.statuses(3, "GET /" + route)).containsExactly(200, 200, 429);

        Reply refusal = client.send("GET /" + route);
        assertThat(refusal.json().get("violated-policies").get(0).asString()).isEqualTo(name);
        assertThat(refusal.header("RateLimit")).contains("\"everywhere\";r=48", ";r=3;");
    }

    @Test
    void anInlineLimitIsCountedForItsRoute() {
        client.send("GET /burst");

        assertThat(client.send("GET /plain").number("RateLimit-Remaining")).isEqualTo(49);
    }

    @Test
    void aLimitListedTwiceIsChargedOnce() {
        assertThat(client.send("GET /twice").header("RateLimit")).matches("\"everywhere\";r=49;t=\\d+");
    }

    @Test
    void retriesAreChargedOnce() {
        upstream.answer((request, response) ->
                response.status(upstream.seen().size() < 3 ? 503 : 200).send());

        assertThat(client.status("GET /retry")).isEqualTo(200);
        assertThat(upstream.seen()).hasSize(3);
        assertThat(client.send("GET /retry").header("RateLimit")).contains("\"retry-ip-1\";r=7", "\"late\";r=6");
    }

    @Test
    void otherFiltersNeitherHideTheClientsPathNorSpoilARefusal() {
        assertThat(client.status("GET /stripped/a")).isEqualTo(200);
        Reply refusal = client.send("GET /stripped/a");

        assertThat(upstream.seen()).map(Upstream.Seen::uri).containsExactly("/a");
        assertThat(refusal.status()).isEqualTo(429);
        assertThat(refusal.header("Retry-After")).isNotNull();
    }

    @Test
    void aFilterMovedLaterSeesEarlierFiltersWorkAndDecidesForItself() {
        int logged = gateway.log().size();
        assertThat(client.with("X-User: a").status("GET /late/x")).isEqualTo(202);
        Reply refusal = client.with("X-User: b").send("GET /late/x");

        assertThat(refusal.status()).isEqualTo(429);
        assertThat(refusal.header("RateLimit")).contains("\"everywhere\";r=48", "\"user\";r=0");
        assertThat(client.status("GET /plain")).isEqualTo(200);
        assertThat(gateway.log()).hasSize(logged);
    }

    @Test
    void theUpstreamsOwnQuotaStandsWhereItIsTighter() {
        upstream.answer((request, response) -> response.header("X-RateLimit-Remaining", "7777")
                .header("RateLimit", "\"theirs\";r=1")
                .send());

        Reply reply = client.send("GET /plain");

        assertThat(reply.header("X-RateLimit-Remaining")).isEqualTo("1");
        assertThat(reply.header("RateLimit")).contains(";r=49;").endsWith(", \"theirs\";r=1");
    }

    @Test
    void aFailedUpstreamStillCarriesTheHeaders() {
        Reply reply = client.send("GET /down");

        assertThat(reply.status()).isBetween(500, 599);
        assertThat(reply.header("RateLimit-Remaining")).isEqualTo("49");
    }

    @ParameterizedTest
    @CsvSource({"cors, https://app.example", "no-cors, *"})
    void aBrowserCanReadARefusal(String route, String allowed) {
        Client page = client.with("Origin: https://app.example");
        page.send("GET /" + route);
        Reply refusal = page.send("GET /" + route);

        assertThat(refusal.status()).isEqualTo(429);
        assertThat(refusal.header("Access-Control-Allow-Origin")).isEqualTo(allowed);
        assertThat(String.join(", ", refusal.headers().allValues("Access-Control-Expose-Headers"))
                        .split(", ", -1))
                .contains("Retry-After", "RateLimit", "RateLimit-Policy", "RateLimit-Reset", "X-RateLimit-Remaining");
    }

    @Test
    void aWebSocketPassesThrough() {
        upstream.answer((request, response) -> response.sendWebsocket(
                (in, out) -> out.sendString(in.receive().asString().map(text -> text + "!"))));
        CompletableFuture<String> echo = new CompletableFuture<>();

        WebSocket socket = Client.HTTP
                .newWebSocketBuilder()
                .header("X-Forwarded-For", "198.51.100.1")
                .buildAsync(URI.create(client.url().replace("http", "ws") + "/plain/ws"), new WebSocket.Listener() {
                    @Override
                    public CompletionStage<?> onText(WebSocket from, CharSequence text, boolean last) {
                        echo.complete(text.toString());
                        return null;
                    }
                })
                .join();
        socket.sendText("hello", true).join();

        assertThat(echo.join()).isEqualTo("hello!");
        socket.sendClose(WebSocket.NORMAL_CLOSURE, "").join();
        upstream.reset();
        assertThat(gateway.client().from("198.51.100.1").send("GET /plain").number("RateLimit-Remaining"))
                .isEqualTo(48);
    }

    @Test
    void anEventArrivesBeforeItsStreamEnds() throws Exception {
        Sinks.Empty<String> end = Sinks.empty();
        upstream.answer((request, response) ->
                response.sse().sendString(Flux.concat(Mono.just("data: first\n\n"), end.asMono())));

        var response = Client.HTTP.send(client.build("GET /plain", BodyPublishers.noBody()), BodyHandlers.ofLines());

        assertThat(response.body().iterator().next()).isEqualTo("data: first");
        assertThat(response.headers().firstValue("RateLimit-Remaining")).hasValue("49");
        end.tryEmitEmpty();
    }

    @Test
    void aGigabyteReachesTheUpstreamWhileItIsBeingSent() {
        AtomicLong received = new AtomicLong();
        AtomicLong mostUnderWay = new AtomicLong();
        byte[] chunk = new byte[1 << 20];
        upstream.answer((request, response) -> request.receive()
                .doOnNext(buffer -> received.addAndGet(buffer.readableBytes()))
                .then());
        Iterable<byte[]> chunks = () -> LongStream.range(0, 1024)
                .mapToObj(sent -> {
                    mostUnderWay.accumulateAndGet(sent * chunk.length - received.get(), Math::max);
                    return chunk;
                })
                .iterator();

        assertThat(client.sendAsync("PUT /plain", BodyPublishers.ofByteArrays(chunks))
                        .join()
                        .status())
                .isEqualTo(200);
        assertThat(received).hasValue(1L << 30);
        assertThat(mostUnderWay).hasValueLessThan(1L << 28);
    }
}
