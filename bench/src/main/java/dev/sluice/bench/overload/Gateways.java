package dev.sluice.bench.overload;

import dev.sluice.bench.Servers;
import dev.sluice.bench.Servers.Server;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The gateways of all trials: three of {@code sluice.jar}, and one for Gradient2. Each trial has its own routes. */
final class Gateways {

    private static final int REPLICAS = 3;

    private final List<Server> jars = new ArrayList<>();
    private final Server host;

    Gateways(Servers servers, Map<Trial, WorkerPool> upstreams) throws IOException, InterruptedException {
        List<String> ours = new ArrayList<>();
        List<String> theirs = new ArrayList<>();
        upstreams.forEach((trial, upstream) -> IntStream.range(0, trial.replicas())
                .forEach(replica -> (trial.protection() == Protection.GRADIENT2 ? theirs : ours)
                        .add("{id: %s, uri: 'http://127.0.0.1:%d', predicates: [Path=/%1$s], filters: [%s]}"
                                .formatted(routeOf(trial, replica), upstream.port(), filtersOf(trial)))));
        Map<String, String> policies = new HashMap<>(Map.of("platform.yaml", Tenant.PLATFORM));
        Stream.of(Tenant.values()).forEach(tenant -> policies.put(tenant + ".yaml", tenant.file()));
        for (int replica = 0; replica < REPLICAS; replica++) {
            jars.add(servers.startJar(
                    "1g", policies, List.of(routes(servers, ours), "--sluice.trusted-proxies=127.0.0.1")));
        }
        host = servers.startHost(Gradient2Filter.class, List.of(routes(servers, theirs)));
    }

    List<URI> urlsOf(Trial trial) {
        return IntStream.range(0, trial.replicas())
                .mapToObj(replica -> "http://127.0.0.1:"
                        + (trial.protection() == Protection.GRADIENT2 ? host : jars.get(replica)).port() + "/"
                        + routeOf(trial, replica))
                .map(URI::create)
                .toList();
    }

    private static String routeOf(Trial trial, int replica) {
        return trial.name() + "-" + replica;
    }

    private static String filtersOf(Trial trial) {
        return switch (trial.protection()) {
            case NONE -> "KeyRateLimit";
            case IN_FLIGHT ->
                "KeyRateLimit, {name: IpRateLimit, args: {name: tuned, in-flight: %d, by: global}}"
                        .formatted(2 * trial.workers());
            case GRADIENT2 -> "";
            case LOAD_SHEDDING -> "KeyRateLimit, LoadShedding";
        };
    }

    private static String routes(Servers servers, List<String> routes) throws IOException {
        return "--spring.config.additional-location=file:"
                + servers.write(
                        ".yml", "spring.cloud.gateway.server.webflux.routes: [" + String.join(", ", routes) + "]");
    }
}
