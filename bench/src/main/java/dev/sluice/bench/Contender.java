package dev.sluice.bench;

import static dev.sluice.bench.Scenario.ACTIONS;
import static dev.sluice.bench.Scenario.ACTIONS_WITH_IDS;
import static dev.sluice.bench.Scenario.BODIES;
import static dev.sluice.bench.Scenario.BROWSER;
import static dev.sluice.bench.Scenario.MANY_CONNECTIONS;
import static dev.sluice.bench.Scenario.ONE_AT_A_TIME;
import static dev.sluice.bench.Scenario.ONE_CLIENT;
import static dev.sluice.bench.Scenario.REFUSED;
import static dev.sluice.bench.Scenario.SKEWED;

import dev.sluice.autoconfigure.SluiceAutoConfiguration;
import dev.sluice.internal.policy.Digests;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A gateway that is measured. Every gateway has the same JVM flags. */
enum Contender {
    UNFILTERED("Gateway, no filter", Kind.HOST, ONE_CLIENT, ONE_AT_A_TIME, BODIES, BROWSER, MANY_CONNECTIONS, SKEWED),
    UNUSED("The library in a default gateway, on a route without limits", Kind.LIBRARY),
    SLUICE("The library in a default gateway, three layers", Kind.LIBRARY, ONE_CLIENT, BODIES, REFUSED),
    TENFOLD("The same, ten times the tenants and rules", Kind.LIBRARY),
    SHIPPED(
            "`sluice.jar`, three layers",
            Kind.JAR,
            ONE_CLIENT,
            ONE_AT_A_TIME,
            BODIES,
            REFUSED,
            BROWSER,
            MANY_CONNECTIONS,
            SKEWED),
    IN_FLIGHT("`sluice.jar`, with `in-flight` in place of one bucket", Kind.JAR),
    LAST_ROUTE("`sluice.jar`, on the last of 300 routes", Kind.JAR),
    CLUSTER("`sluice.jar` on a three-node Redis Cluster", Kind.JAR, ONE_CLIENT),
    SQL("`sluice.jar` on MariaDB", Kind.JAR, ONE_CLIENT),
    REQUEST_RATE_LIMITER("Three `RequestRateLimiter`", Kind.HOST, ONE_CLIENT, ONE_AT_A_TIME, BODIES),
    REQUEST_RATE_LIMITER_ON_CLUSTER("Three `RequestRateLimiter` on that cluster", Kind.HOST),
    BUCKET4J("Three Bucket4j on Lettuce", Kind.HOST, ONE_CLIENT),
    NGINX("NGINX, three `limit_req`", Kind.NGINX, ONE_CLIENT, BODIES),
    LUA("NGINX with Lua, a call to Redis for each of three limits", Kind.NGINX, ONE_CLIENT, BODIES),
    LUA_TUNED("NGINX with Lua, one call of three `INCR`s", Kind.NGINX, ONE_CLIENT, BODIES),
    DECIDING("NGINX, with `sluice.jar` deciding three layers", Kind.JAR, REFUSED),
    LOOKED_UP("With keys cached from a key service", Kind.FEATURE),
    JWT("With RS256 JWTs in place of keys", Kind.FEATURE),
    TLS("With TLS", Kind.FEATURE),
    BORING_SSL("With TLS by BoringSSL", Kind.FEATURE),
    ACCESS_LOG("With the access log", Kind.FEATURE),
    TRACING("With traces of a tenth of the requests", Kind.FEATURE),
    TEAMS("With a fourth limit, by teams that have their own numbers", Kind.FEATURE),
    METERS("With two meters", Kind.FEATURE),
    SHEDDING("With `LoadShedding`", Kind.FEATURE),
    ACQUIRING("`acquire` under three layers", Kind.FEATURE, ACTIONS, ACTIONS_WITH_IDS);

    /** What it runs in. A feature is {@code sluice.jar} with one more thing turned on. */
    enum Kind {
        HOST,
        LIBRARY,
        JAR,
        FEATURE,
        NGINX
    }

    static final String JAR =
            Path.of("gateway-app/target/sluice.jar").toAbsolutePath().toString();

    private static final String RESOURCE_SERVER = "--spring.security.oauth2.resourceserver.";
    private static final String ROUTE = "--spring.cloud.gateway.server.webflux.routes[0].";

    final String title;
    final Kind kind;

    @SuppressWarnings("ImmutableEnumChecker")
    private final Set<Scenario> others;

    /** Takes its scenarios beside that of many clients. */
    Contender(String title, Kind kind, Scenario... others) {
        this.title = title;
        this.kind = kind;
        this.others = Set.of(others);
    }

    static String jdkTool(String name) {
        return Path.of(System.getProperty("java.home"), "bin", name).toString();
    }

    boolean faces(Scenario scenario) {
        return others.contains(scenario) || (scenario == Scenario.MANY_CLIENTS && this != ACQUIRING);
    }

    boolean isSluice() {
        return kind == Kind.LIBRARY || isJar();
    }

    boolean isNginx() {
        return kind == Kind.NGINX;
    }

    boolean isJar() {
        return kind == Kind.JAR || kind == Kind.FEATURE;
    }

    boolean speaksTls() {
        return this == TLS || this == BORING_SSL;
    }

    boolean isOnCluster() {
        return this == CLUSTER || this == REQUEST_RATE_LIMITER_ON_CLUSTER;
    }

    /** The command that starts this gateway. */
    List<String> command(int port, int metricsPort, int upstream, int store, Path directory) throws IOException {
        List<String> command = new ArrayList<>(List.of(jdkTool("java"), "-Xms1g", "-Xmx1g"));
        if (this == BORING_SSL) {
            command.add("-Dio.netty.handler.ssl.noOpenSsl=false");
        }
        command.addAll(
                isJar()
                        ? List.of(
                                "-jar",
                                JAR,
                                "run",
                                "--management.server.port=" + metricsPort,
                                "--management.server.address=127.0.0.1")
                        : List.of(
                                "-cp",
                                System.getProperty("java.class.path"),
                                HostGateway.class.getName(),
                                "--logging.level.root=warn"));
        command.addAll(List.of(
                "--server.address=127.0.0.1",
                "--server.port=" + port,
                this == SQL
                        ? "--spring.r2dbc.url=r2dbc:mariadb://bench@127.0.0.1:" + store + "/bench"
                        : (isOnCluster()
                                        ? "--spring.data.redis.cluster.nodes=127.0.0.1:"
                                        : "--spring.data.redis.url=redis://127.0.0.1:")
                                + store));
        command.addAll(this == DECIDING ? List.of("--decide-for=nginx", "--proxy-fails-closed") : route(upstream));
        command.addAll(
                isSluice()
                        ? sluice(directory)
                        : List.of("--spring.autoconfigure.exclude=" + SluiceAutoConfiguration.class.getName()));
        command.addAll(ownArguments(directory));
        return command;
    }

    private List<String> ownArguments(Path directory) throws IOException {
        return switch (this) {
            case ACQUIRING -> List.of("--sluice.admin.token=bench");
            case LOOKED_UP -> List.of(RESOURCE_SERVER + "opaquetoken.introspection-uri=" + Workload.startKeyService());
            case JWT ->
                List.of(
                        RESOURCE_SERVER + "jwt.public-key-location=file:" + Credentials.writeTokens(directory),
                        RESOURCE_SERVER + "jwt.audiences=bench");
            case TLS, BORING_SSL ->
                List.of(
                        "--server.ssl.key-store=" + Credentials.writeKeyStore(directory),
                        "--server.ssl.key-store-password=" + Credentials.PASSWORD,
                        "--management.server.ssl.enabled=false");
            case ACCESS_LOG ->
                List.of(
                        "--sluice.access-log.enabled=true",
                        "--sluice.access-log.file=" + directory.resolve("access.log"));
            case TRACING ->
                List.of("--management.opentelemetry.tracing.export.otlp.endpoint=" + Workload.startCollector());
            case REQUEST_RATE_LIMITER, REQUEST_RATE_LIMITER_ON_CLUSTER ->
                threeLimiters(
                        "redisRateLimiter",
                        "redis-rate-limiter.replenishRate=1",
                        "redis-rate-limiter.burstCapacity=100000000");
            case BUCKET4J ->
                Stream.concat(
                                Stream.of(
                                        "--bucket4j=true", "--spring.cloud.gateway.server.webflux.redis.enabled=false"),
                                threeLimiters(
                                        "bucket4jRateLimiter",
                                        "bucket4j-rate-limiter.capacity=1000000000",
                                        "bucket4j-rate-limiter.refillTokens=60",
                                        "bucket4j-rate-limiter.refillPeriod=1h")
                                        .stream())
                        .toList();
            default -> List.of();
        };
    }

    private List<String> sluice(Path directory) throws IOException {
        return List.of(
                "--sluice.policies.directory="
                        + (this == TENFOLD
                                        ? Workload.TENFOLD
                                        : this == LOOKED_UP || this == JWT ? Workload.WITHOUT_FILES : Workload.USUAL)
                                .writeTo(directory.resolve(name()), this),
                "--sluice.trusted-proxies=127.0.0.1",
                this == SQL
                        ? "--sluice.store=sql"
                        : "--sluice.redis.key-prefix=" + Digests.ofKey(name()).substring(0, 6));
    }

    private List<String> route(int upstream) {
        List<String> route = new ArrayList<>(List.of(
                ROUTE + "id=api", ROUTE + "uri=http://127.0.0.1:" + upstream, ROUTE + "predicates[0]=Path=/api/**"));
        for (int i = 1; this == LAST_ROUTE && i < 300; i++) {
            String other = ROUTE.replace("[0]", "[" + i + "]");
            route.addAll(List.of(
                    other + "id=other" + i,
                    other + "order=-1",
                    other + "uri=no://op",
                    other + "predicates[0]=Path=/api/other" + i + "/**"));
        }
        if (isSluice() && this != UNUSED) {
            route.add(ROUTE + "filters=IpRateLimit,KeyRateLimit,EndpointRateLimit"
                    + (this == SHEDDING ? ",LoadShedding" : ""));
        }
        return route;
    }

    private static List<String> threeLimiters(String bean, String... numbers) {
        List<String> arguments = new ArrayList<>();
        List<String> resolvers = List.of("byIp", "byKey", "byEndpoint");
        for (int i = 0; i < resolvers.size(); i++) {
            String filter = ROUTE + "filters[" + i + "].";
            arguments.add(filter + "name=RequestRateLimiter");
            arguments.add(filter + "args.rate-limiter=#{@" + bean + "}");
            arguments.add(filter + "args.key-resolver=#{@" + resolvers.get(i) + "}");
            Stream.of(numbers).forEach(number -> arguments.add(filter + "args." + number));
        }
        return arguments;
    }
}
