package dev.sluice.bench;

import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.Digests;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import reactor.netty.http.server.HttpServer;

/** The policy that Sluice is measured with. Its limits refuse nothing, yet keep every counter alive. */
record Workload(int tenants, int endpoints) {

    static final Workload USUAL = new Workload(2000, 50);
    static final Workload WITHOUT_FILES = new Workload(0, 50);
    static final Workload TENFOLD = new Workload(20_000, 500);

    /** How many clients there are, which is as many as clients.lua has keys for. */
    static final int CLIENTS = 10_000;

    static final String ADMITTED_PATH = "/api/things%d/42";
    /** The path that is posted to. The upstream answers it at length. */
    static final String LARGE_PATH = "/api/things%d/large";

    static final String REFUSED_PATH = "/api/scarce";
    static final String ACQUIRE_PATH = "/actuator/sluice/acquire";

    static final int KEYS_EACH = 5;
    private static final String AMPLE = "limit: 60/h, burst: 1000000000";

    static String keyOf(int client) {
        return "sluice_%048d".formatted(client);
    }

    /** Starts a key service in this process, which gives each key the tenant that it has in the files. Gives its URL. */
    static String startKeyService() {
        return "http://127.0.0.1:"
                + HttpServer.create()
                        .host("127.0.0.1")
                        .handle((request, response) -> response.sendString(request.receive()
                                .aggregate()
                                .asString()
                                .map(form -> Integer.parseInt(form.substring(form.indexOf('_') + 1)))
                                .map(client ->
                                        "{\"active\":true,\"tenant\":\"t%d\",\"plan\":\"pro\",\"client_id\":\"k%d\"}"
                                                .formatted(client / KEYS_EACH, client))))
                        .bindNow()
                        .port();
    }

    /** Starts a collector of traces in this process, which drops them. Gives its URL. */
    static String startCollector() {
        return "http://127.0.0.1:"
                + HttpServer.create()
                        .host("127.0.0.1")
                        .handle((request, response) -> request.receive().then())
                        .bindNow()
                        .port();
    }

    Path writeTo(Path directory, Contender contender) throws IOException {
        String ample = contender == Contender.ACQUIRING ? AMPLE + ", match: action:work" : AMPLE;
        Files.createDirectories(directory);
        Files.writeString(
                directory.resolve("platform.yaml"),
                """
                ip: {edge: {%s}}
                plans: {anonymous: reject, pro: {plan: {%s}%s}}
                meters: {%s}
                endpoints:
                  scarce: {match: %s, limit: 1/d}
                  action: {match: "action:work", %s}
                """.formatted(
                                        ample,
                                        contender == Contender.IN_FLIGHT ? "in-flight: 1000" : ample,
                                        contender == Contender.TEAMS ? ", team: {by: team, " + AMPLE + "}" : "",
                                        contender == Contender.METERS ? "calls: {}, by-key: {by: [tenant, key]}" : "",
                                        REFUSED_PATH,
                                        AMPLE)
                        + IntStream.range(0, endpoints)
                                .mapToObj(i ->
                                        "  things%d: {match: [\"GET /api/things%1$d/{id}\", POST /api/things%1$d/large], %s}\n"
                                                .formatted(i, AMPLE))
                                .collect(joining()));
        boolean hasTeams = contender == Contender.TEAMS;
        for (int tenant = 0; tenant < tenants; tenant++) {
            String teams = hasTeams
                    ? "teams: {team0: {limits: {team: %d/h}}, team1: {limits: {team: %d/h}}}\n"
                            .formatted(61 + tenant, 62 + tenant)
                    : "";
            String keys = IntStream.range(tenant * KEYS_EACH, (tenant + 1) * KEYS_EACH)
                    .mapToObj(client -> "  - {id: k%d, sha256: %s%s}\n"
                            .formatted(
                                    client, Digests.ofKey(keyOf(client)), hasTeams ? ", team: team" + client % 2 : ""))
                    .collect(joining());
            Files.writeString(
                    directory.resolve(tenant + ".yaml"),
                    "tenant: t" + tenant + "\nplan: pro\n" + teams + "keys:\n" + keys);
        }
        return directory;
    }
}
