package dev.sluice.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.filter.TestGateway;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class StartUpTest {

    @AutoClose
    final TestGateway gateway = new TestGateway();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        {name: IpRateLimit, args: {limit: 5/s, brust: 9}}          | route "api", IpRateLimit: error: brust: unknown field; did you mean "burst"?
        {name: IpRateLimit, args: {limit: 5/s, order: late}}       | order: expected a whole number
        {name: IpRateLimit, args: {limit: 5/s, exempt: plan:pro}}  | unknown plan
        IpRateLimit=5/M                                            | minute or month
        'IpRateLimit=5/s,9,9'                                      | expected a limit and an optional burst
        KeyRateLimit                                               | Set sluice.policies.directory
        {name: IpRateLimit, args: {name: a, limit: 5/s}}, {name: KeyRateLimit, args: {name: a, limit: 6/s}} | two different limits are named "a"
        """)
    void aMistakeInAFilterStopsIt(String filters, String message) {
        assertStops(gateway.route("api", filters), message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        sluice.trusted-proxies=10.*                   | sluice.trusted-proxies: "10.*": expected an address
        sluice.admin.tokn=hunter2                     | sluice.admin.tokn: unknown setting; did you mean sluice.admin.token?
            sluice.admin.tokens.a.token=hunter2           | sluice.admin.tokens.a.can: expected any of read, forget, acquire and operate
            sluice.admin.tokens.a.can=read                | sluice.admin.tokens.a.token: expected a long random text
            sluice.admin.token=${UNSET}                   | check that its variable is set
            sluice.store-timeout=                         | sluice.store-timeout: expected a value, found nothing
            sluice.admin=hunter2                          | such as sluice.admin.token
            sluice.trusted-proxy=10.0.0.1                 | did you mean sluice.trusted-proxies?
            sluice.store=redis://:hunter2@host            | sluice.store: expected one of memory, redis, sql
            spring.data.redis.port=redis://:hunter2@host  | spring.data.redis.port: expected a number
            sluice.redis.url=hunter2@host                 | sluice.redis.url: expected redis://host:6379
            sluice.redis.ulr=redis://:hunter2@host        | did you mean sluice.redis.url?
            sluice.redis.password=hunter2                 | sluice.redis: also set the url or the host
            sluice.redis.database=x                       | sluice.redis.database: expected a value of the type int
            spring.data.redis.ssl.enable=true             | ssl.enable: unknown setting; did you mean "enabled"?
            spring.data.redis.ssl=true                    | such as spring.data.redis.ssl.enabled
            spring.data.redis.sentinel.master=main        | expected nodes
            sluice.ipv6-prefix=200                        | expected 1 to 128
        sluice.policies.directory=no-such-directory   | no such directory
        spring.main.cloud-platform=kubernetes         | sluice.store=memory
        spring.data.redis.url=redis://:hunter2^@a b   | expected redis://host:6379
        spring.data.redis.url=localhost:6379          | expected redis://host:6379
            spring.security.oauth2.resourceserver.jwt.issuer-uri=http://127.0.0.1:1 | .audiences: name the audience
        """)
    void aMistakeInASettingStopsIt(String setting, String message) {
        assertStops(gateway.set(setting), message);
    }

    @Test
    void aSpringBootBefore41StopsIt() {
        for (String old : List.of("3.5.16", "4.0.10")) {
            assertThatThrownBy(() -> BootVersionCheck.check(old))
                    .hasMessage("Sluice needs Spring Boot 4.1 or later, and this app has " + old + ".");
        }
        Stream.of("4.1.0", "4.10.0", "10.0.0").forEach(BootVersionCheck::check);
        gateway.route("api", "IpRateLimit=5/s").start();
    }

    @Test
    void aRouteHasOnlySoManyLimits() {
        assertStops(gateway.route("api", "IpRateLimit=5/s, ".repeat(101)), "expected at most 100 inline limits");
    }

    @Test
    void anUnnamedLimitNeedsARouteId() {
        assertStops(
                gateway.routes("{uri: '${upstream}', predicates: ['Path=/**'], filters: [IpRateLimit=5/s]}"),
                "Give the route an id");
    }

    @Test
    void anInvalidPlatformFileStopsIt() {
        assertStops(
                gateway.policy("platform.yaml", "ip:\n  edge: {limt: 5/s}"), "platform.yaml:2: error: ip.edge.limt");
    }

    private static void assertStops(TestGateway gateway, String message) {
        assertThatThrownBy(gateway::start)
                .satisfies(failure -> assertThat(
                                new SluiceFailureAnalyzer().analyze(failure).getDescription())
                        .contains(message));
        assertThat(gateway.log()).noneMatch(line -> line.contains("hunter2"));
    }
}
