package dev.sluice.app;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.CliEnvironment;
import dev.sluice.edge.forwardauth.ForwardAuthConfiguration;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.springframework.core.env.Environment;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;
import picocli.CommandLine.Unmatched;

@Command(
        name = "run",
        description = {
            "Start the gateway.",
            "Routes come from --upstream, and from an application.yml in the working directory. Any --property.name=value is passed on to Spring."
        })
final class RunCommand implements Callable<Integer> {

    private static final Pattern PROPERTY = Pattern.compile("(?s)--([\\w-]+[.\\[][^=]*=.*|debug(=.*)?|trace(=.*)?)");

    private static final String UPSTREAM_KEY = "SLUICE_UPSTREAM_KEY";

    @Option(
            names = "--upstream",
            paramLabel = "URL",
            description = "Send every request here, through the three filters.")
    private @Nullable URI upstream;

    @Option(
            names = "--upstream-key-header",
            paramLabel = "NAME",
            description = "With --upstream: send it the key in " + UPSTREAM_KEY
                    + " as this header, and nothing that names the caller.")
    private @Nullable String upstreamKeyHeader;

    @Option(names = "--shed", description = "With --upstream: shed load fairly when it is overloaded.")
    private boolean sheds;

    @Option(names = "--shed=shadow", description = "The same, but only report what would be held back.")
    private boolean shedsInShadow;

    @Option(
            names = "--decide-for",
            paramLabel = "PROXY",
            description = "Proxy nothing, and answer the forward-auth calls of nginx, traefik, caddy or envoy.")
    private @Nullable String decideFor;

    @Option(
            names = "--leave-out",
            description = "With --decide-for: do without the limits that need a body or a response.")
    private boolean leavesOut;

    @Option(
            names = "--proxy-fails-closed",
            description = "With --decide-for: the proxy refuses requests while Sluice is away.")
    private boolean proxyFailsClosed;

    @Option(names = "--policies", paramLabel = "DIR", description = "The directory of policy files.")
    private @Nullable String policies;

    @Option(
            names = "--redis",
            paramLabel = "URL",
            description = "Share counters in this Redis, such as redis://localhost:6379. Default: count in memory.")
    private @Nullable String redis;

    @Option(
            names = "--port",
            paramLabel = "N",
            converter = Port.class,
            description = "The port for traffic. Default: 8080.")
    private @Nullable Integer port;

    @Unmatched
    private final List<String> properties = new ArrayList<>();

    @Spec
    private @Nullable CommandSpec spec;

    @Override
    public Integer call() {
        checkUsage();
        pass("sluice.policies.directory", policies);
        pass("spring.data.redis.url", redis);
        pass("server.port", port);
        pass(ForwardAuthConfiguration.PROPERTY, decideFor);
        pass("sluice.proxy-fails-closed", proxyFailsClosed ? true : null);
        pass("sluice.leave-out", leavesOut ? true : null);
        Gateway gateway = upstream == null
                ? new Gateway()
                : new Gateway()
                        .withUpstream(upstream, shedsInShadow ? "shadow" : sheds ? "enforce" : null, upstreamKey());
        Environment started = (redis == null ? gateway : gateway.withoutOwnRedis()).start(properties);
        if (started == null) {
            return ExitCode.SOFTWARE;
        }
        LoggerFactory.getLogger(Sluice.class)
                .info(
                        "Listening on port {}; health and metrics on port {}",
                        started.getProperty("local.server.port"),
                        started.getProperty("local.management.port", "none"));
        return ExitCode.OK;
    }

    /** The header and its value. A key without a scheme is a bearer token if it goes in Authorization. */
    private Map.@Nullable Entry<String, String> upstreamKey() {
        if (upstreamKeyHeader == null) {
            return null;
        }
        String key = ((CliEnvironment) requireNonNull(spec).root().userObject())
                .environment()
                .getOrDefault(UPSTREAM_KEY, "")
                .strip();
        if (key.isEmpty() || !upstreamKeyHeader.matches("[\\w.-]+")) {
            throw new ParameterException(
                    spec.commandLine(),
                    "--upstream-key-header: expected a header's name such as Authorization, and the key in the variable "
                            + UPSTREAM_KEY);
        }
        return Map.entry(
                upstreamKeyHeader,
                upstreamKeyHeader.equalsIgnoreCase("Authorization") && !key.contains(" ") ? "Bearer " + key : key);
    }

    private void checkUsage() {
        if (upstreamKeyHeader != null && upstream == null) {
            throw new ParameterException(
                    requireNonNull(spec).commandLine(),
                    "--upstream-key-header goes with --upstream; for a route of your own, add the filter UpstreamKey");
        }
        for (String argument : properties) {
            if (!PROPERTY.matcher(argument).matches()) {
                throw new picocli.CommandLine.UnmatchedArgumentException(
                        requireNonNull(spec).commandLine(), List.of(argument.split("[=:\\s]", 2)[0]));
            }
        }
        if ((sheds || shedsInShadow) && upstream == null) {
            throw new ParameterException(
                    requireNonNull(spec).commandLine(),
                    "--shed goes with --upstream; for a route of your own, add the filter LoadShedding");
        }
        if (decideFor != null && upstream != null) {
            throw new ParameterException(
                    requireNonNull(spec).commandLine(), "--decide-for proxies nothing, so it takes no --upstream");
        }
        if (upstream != null && !upstream.toString().matches("https?://[^/?#@]+/?")) {
            throw new ParameterException(
                    requireNonNull(spec).commandLine(),
                    "--upstream: expected a URL without a path, such as http://localhost:3000; requests keep their own");
        }
    }

    private void pass(String property, @Nullable Object value) {
        if (value != null) {
            // Spring would join two values of one property with a comma.
            properties.removeIf(other -> other.startsWith("--" + property + "="));
            properties.add("--" + property + "=" + value);
        }
    }
}
