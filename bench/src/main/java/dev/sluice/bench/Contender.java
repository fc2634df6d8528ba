package dev.sluice.bench;

import dev.sluice.autoconfigure.SluiceAutoConfiguration;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A gateway that is measured. Every gateway has the same JVM flags. */
enum Contender {
    UNFILTERED("Gateway, no filter"),
    UNUSED("The library in a default gateway, on a route without limits"),
    SLUICE("The library in a default gateway, three layers"),
    TENFOLD("The same, ten times the tenants and rules"),
    SHIPPED("`sluice.jar`, three layers"),
    LOOKED_UP("The same, with its keys cached from a key service"),
    SHEDDING("`sluice.jar`, three layers and `LoadShedding`"),
    IN_FLIGHT("`sluice.jar`, with `in-flight` in place of one bucket"),
    LAST_ROUTE("`sluice.jar`, three layers on the last of 300 routes"),
    ACQUIRING("`sluice.jar`, `acquire` under three layers"),
    CLUSTER("`sluice.jar` on a three-node Redis Cluster"),
    SQL("`sluice.jar` on MariaDB"),
    REQUEST_RATE_LIMITER("Three `RequestRateLimiter`"),
    REQUEST_RATE_LIMITER_ON_CLUSTER("Three `RequestRateLimiter` on that cluster"),
    BUCKET4J("Three Bucket4j on Lettuce"),
    NGINX("NGINX, three `limit_req`"),
    LUA("NGINX with Lua, a call to Redis for each of three limits"),
    LUA_TUNED("NGINX with Lua, one call of three `INCR`s"),
    DECIDING("NGINX, with `sluice.jar` deciding three layers");

    static final String JAR =
            Path.of("gateway-app/target/sluice.jar").toAbsolutePath().toString();

    private static final String ROUTE = "--spring.cloud.gateway.server.webflux.routes[0].";

    final String title;

    Contender(String title) {
        this.title = title;
    }

    static String jdkTool(String name) {
        return Path.of(System.getProperty("java.home"), "bin", name).toString();
    }

    boolean isSluice() {
        return this == UNUSED || this == SLUICE || this == TENFOLD || isJar();
    }

    boolean isNginx() {
        return this == NGINX || this == LUA || this == LUA_TUNED;
    }

    boolean isJar() {
        return this == SHIPPED
                || this == LOOKED_UP
                || this == SHEDDING
                || this == IN_FLIGHT
                || this == LAST_ROUTE
                || this == ACQUIRING
                || this == CLUSTER
                || this == SQL
                || this == DECIDING;
    }

    boolean isOnCluster() {
        return this == CLUSTER || this == REQUEST_RATE_LIMITER_ON_CLUSTER;
    }

    /** The command that starts this gateway. */
    List<String> command(int port, int metricsPort, int upstream, int store, Path directory) throws IOException {
        List<String> command = new ArrayList<>(List.of(jdkTool("java"), "-Xms1g", "-Xmx1g"));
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
        command.addAll(this == DECIDING ? List.of("--decide-for=nginx") : route(upstream));
        command.addAll(
                isSluice()
                        ? sluice(directory)
                        : List.of("--spring.autoconfigure.exclude=" + SluiceAutoConfiguration.class.getName()));
        if (this == ACQUIRING) {
            command.add("--sluice.admin.token=bench");
        }
        if (this == LOOKED_UP) {
            command.add("--spring.security.oauth2.resourceserver.opaquetoken.introspection-uri="
                    + Workload.startKeyService());
        }
        if (this == REQUEST_RATE_LIMITER || this == REQUEST_RATE_LIMITER_ON_CLUSTER) {
            command.addAll(threeLimiters(
                    "redisRateLimiter",
                    "redis-rate-limiter.replenishRate=1",
                    "redis-rate-limiter.burstCapacity=100000000"));
        } else if (this == BUCKET4J) {
            command.addAll(List.of("--bucket4j=true", "--spring.cloud.gateway.server.webflux.redis.enabled=false"));
            command.addAll(threeLimiters(
                    "bucket4jRateLimiter",
                    "bucket4j-rate-limiter.capacity=1000000000",
                    "bucket4j-rate-limiter.refillTokens=60",
                    "bucket4j-rate-limiter.refillPeriod=1h"));
        }
        return command;
    }

    private List<String> sluice(Path directory) throws IOException {
        return List.of(
                "--sluice.policies.directory="
                        + (this == TENFOLD
                                        ? Workload.TENFOLD
                                        : this == LOOKED_UP ? Workload.WITHOUT_FILES : Workload.USUAL)
                                .writeTo(directory.resolve(name()), this),
                "--sluice.trusted-proxies=127.0.0.1",
                this == SQL ? "--sluice.store=sql" : "--sluice.redis.key-prefix=" + name().substring(0, 6));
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
