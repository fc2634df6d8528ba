package dev.sluice.cli.replay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.edge.EdgeConfiguration;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Import;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.web.util.UriComponentsBuilder;
import tools.jackson.databind.JsonNode;

/** The standalone gateway in this process, with a policy and a clock that a test sets, and the admin API and the access log on. */
final class ScriptedGateway implements AutoCloseable {

    /**
     * A request, which the upstream answers 404 if its path has "missing" in it.
     *
     * @param key null for none
     */
    record Call(String method, String path, String address, String key, List<String> headers) {}

    @SpringBootConfiguration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    @Import(EdgeConfiguration.class)
    static final class Application {}

    private final Upstream upstream = new Upstream();
    private final AtomicLong nanos = new AtomicLong();
    private final AtomicReference<Policy> policy = new AtomicReference<>(Policy.EMPTY);
    private final Path log;
    private final ConfigurableApplicationContext context;
    private final Client admin;
    private int sent;

    ScriptedGateway(Path directory) throws IOException {
        log = directory.resolve("access.log");
        upstream.answer((request, response) ->
                response.status(request.uri().contains("missing") ? 404 : 200).send());
        Path settings = Files.writeString(
                directory.resolve("application.yml"), """
                server: {port: 0, address: 127.0.0.1, shutdown: immediate}
                management: {server: {port: %d, address: 127.0.0.1}, otlp.metrics.export.enabled: false}
                logging.level.dev.sluice: warn
                sluice: {trusted-proxies: 127.0.0.1, admin.token: token, access-log: {enabled: true, file: "%s"}}
                spring.cloud.gateway.server.webflux.routes:
                  - {id: status, uri: "no://op", predicates: [Path=/limits], filters: [RateLimitStatus]}
                  - {id: shielded, uri: "no://op", predicates: [Path=/shielded], filters: [IpRateLimit, RateLimitStatus]}
                  - {id: open, uri: "%s", predicates: [Path=/open/**], filters: [IpRateLimit]}
                  - {id: api, uri: "%3$s", predicates: [Path=/**], filters: [IpRateLimit, KeyRateLimit, EndpointRateLimit]}
                """.formatted(Loopback.freePort(), log, upstream.url()));
        TimeSource clock =
                new TimeSource(() -> Instant.parse("2027-01-15T12:00:00Z").plusNanos(nanos.get()), nanos::get);
        context = new SpringApplicationBuilder(Application.class)
                .initializers((GenericApplicationContext beans) -> {
                    beans.registerBean(PolicySource.class, () -> policy::get);
                    beans.registerBean(TimeSource.class, () -> clock);
                })
                .run("--spring.config.additional-location=file:" + settings);
        admin = client("local.management.port").with("Authorization: Bearer token");
    }

    /** Puts a policy in force, long after every counter and block of the one before has ended. */
    void startOver(Policy next) {
        pass(Duration.ofDays(3));
        policy.set(next);
    }

    void pass(Duration time) {
        nanos.addAndGet(time.toNanos());
    }

    void block(String address) {
        assertThat(admin.status("POST /actuator/sluice/block?for=1d&ip=" + address))
                .isEqualTo(200);
    }

    JsonNode explain(Call call) {
        UriComponentsBuilder url = UriComponentsBuilder.fromPath("/actuator/sluice/explain")
                .queryParam("method", call.method())
                .queryParam("path", call.path())
                .queryParam("ip", call.address())
                .queryParamIfPresent("key-hash", Optional.ofNullable(call.key()).map(Digests::ofKey));
        call.headers().forEach(header -> url.queryParam("header", header));
        Reply reply = admin.send("GET " + url.toUriString());
        assertThat(reply.status()).as(reply.body()).isEqualTo(200);
        return reply.json();
    }

    Reply send(Call call) {
        sent++;
        Client client = client("local.server.port")
                .from(call.address())
                .with(call.headers().toArray(String[]::new));
        return (call.key() == null ? client : client.with("X-API-Key: " + call.key()))
                .send(call.method() + " " + call.path());
    }

    /** Takes what has been logged since this was last asked, and gives it as a file. */
    Path takeLog() throws IOException {
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .until(() -> Files.exists(log) && Files.readAllLines(log).size() == sent);
        sent = 0;
        return Files.move(log, log.resolveSibling("taken.log"), StandardCopyOption.REPLACE_EXISTING);
    }

    private Client client(String portProperty) {
        return new Client(context.getEnvironment().getRequiredProperty(portProperty, Integer.class));
    }

    @Override
    public void close() {
        context.close();
        upstream.close();
    }
}
