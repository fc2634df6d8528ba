package dev.sluice.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.PolicyFile;
import dev.sluice.internal.policy.load.PolicyLoader;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.springframework.core.env.Environment;
import org.springframework.core.io.ClassPathResource;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

@Command(name = "demo", description = "Try Sluice: an example policy in front of a built-in upstream.")
final class DemoCommand implements Callable<Integer> {

    private static final String LOOPBACK = "127.0.0.1";
    private static final String GUIDE = """
            Sluice is running at URL with this policy:

            POLICY
            Without a key you get five requests a minute, so the sixth is a 429:

              for i in 1 2 3 4 5 6; do curl -s -o /dev/null -w '%{http_code}\\n' URL/api/hello; done

            The refusal says which limit it was, and how long to wait:

              curl -i URL/api/hello

            A client that waits that long gets through:

              curl --retry 3 URL/api/hello

            This key is on the pro plan, which has far more:

              curl -i -H 'X-API-Key: SECRET' URL/api/hello

            Watch it happen in the console. Its Usage page has the history of six made-up tenants:
              CONSOLE/actuator/sluice/console#token=BEARER

            Or ask on the command line:
              export SLUICE_ADMIN_URL=CONSOLE SLUICE_ADMIN_TOKEN=BEARER
              bin/sluice explain GET /api/hello --ip 127.0.0.1

            Ctrl-C stops the demo.
            """;

    @Option(
            names = "--port",
            paramLabel = "N",
            converter = Port.class,
            description = "The port for traffic. Default: 8080.")
    private int port = 8080;

    @Override
    public Integer call() throws IOException {
        String secret = KeyCommand.newSecret();
        String token = UUID.randomUUID().toString();
        String platform = new ClassPathResource("demo/platform.yaml", Sluice.class).getContentAsString(UTF_8);
        String tenant = "{tenant: acme, plan: pro, keys: [{id: demo, sha256: " + Digests.ofKey(secret) + "}]}";
        Policy policy = PolicyLoader.load(
                        "demo",
                        Stream.concat(
                                        Stream.of(
                                                new PolicyFile("platform.yaml", platform.getBytes(UTF_8)),
                                                new PolicyFile("acme.yaml", tenant.getBytes(UTF_8))),
                                        DemoHistory.tenants())
                                .toList())
                .orThrow();

        Environment started = new Gateway()
                .withUpstream(
                        URI.create("http://" + LOOPBACK + ":" + startUpstream().port()), null, null)
                .withPolicy(policy)
                .withStores(DemoHistory.stores(policy))
                .start(List.of(
                        "--spring.config.location=classpath:/application.yml",
                        "--server.address=" + LOOPBACK,
                        "--server.port=" + port,
                        "--management.server.address=" + LOOPBACK,
                        "--management.server.port=0",
                        "--sluice.admin.token=" + token,
                        "--sluice.store=memory",
                        "--sluice.edge.warm-up=0",
                        "--logging.level.dev.sluice=error"));
        if (started == null) {
            return ExitCode.SOFTWARE;
        }
        String limits = platform.lines()
                .filter(line -> !line.isBlank() && !line.startsWith("#"))
                .collect(joining("\n"));
        System.out.print(
                GUIDE.replaceAll("\\bURL\\b", "http://" + LOOPBACK + ":" + started.getProperty("local.server.port"))
                        .replace("POLICY", limits.indent(2))
                        .replace("CONSOLE", "http://" + LOOPBACK + ":" + started.getProperty("local.management.port"))
                        .replace("BEARER", token)
                        .replace("SECRET", secret));
        return ExitCode.OK;
    }

    private static DisposableServer startUpstream() {
        return HttpServer.create()
                .host(LOOPBACK)
                .handle((request, response) -> response.header("Content-Type", "application/json")
                        .sendString(Mono.just("{\"message\":\"Hello from the upstream\"}\n")))
                .bindNow();
    }
}
