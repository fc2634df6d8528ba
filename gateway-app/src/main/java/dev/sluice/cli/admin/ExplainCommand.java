package dev.sluice.cli.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.PolicyFiles;
import dev.sluice.cli.Table;
import dev.sluice.internal.admin.Arguments;
import dev.sluice.internal.admin.CallerArguments;
import dev.sluice.internal.admin.Explanation;
import dev.sluice.internal.admin.ExternalCallers;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.request.ActionCall;
import java.nio.file.Path;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "explain", description = "Say what would become of a request, and why. It spends nothing.")
@SuppressWarnings("UnusedVariable")
public final class ExplainCommand extends AdminCommand {
    private static final int IPV6_PREFIX = 64;

    @Parameters(
            index = "0",
            paramLabel = "METHOD",
            description = "Such as GET. For an action, action:NAME and no path.")
    private @Nullable String method;

    @Parameters(index = "1", arity = "0..1", paramLabel = "PATH", description = "Such as /api/search, with any query.")
    private @Nullable String path;

    @Mixin
    private final Options.OfTenant tenant = new Options.OfTenant();

    @Mixin
    private final Options.OfClient client = new Options.OfClient();

    @Mixin
    private final Options.OfSubject subject = new Options.OfSubject();

    @Option(names = "--header", paramLabel = "'NAME: VALUE'", description = "A header that a limit or a route goes by.")
    private @Nullable List<String> headers;

    @Option(names = "--cost", paramLabel = "N", description = "An action's cost.")
    private @Nullable String cost;

    @Option(names = "--route", paramLabel = "ID", description = "The route. Default: the one that takes the request.")
    private @Nullable String route;

    @Option(names = "--policies", paramLabel = "DIR", description = "Ask no gateway: read these policies or manifests.")
    private @Nullable Path policies;

    @Override
    Arguments arguments() {
        Map<String, List<String>> values = new LinkedHashMap<>(super.arguments().values());
        boolean isAnAction = requireNonNull(method).toLowerCase(Locale.ROOT).startsWith(ActionCall.PREFIX);
        if (isAnAction == (path != null)) {
            throw CommandFailure.wrongUsage(
                    "Expected a method and a path, as in GET /api/search, or an action, as in action:sms");
        }
        if (isAnAction) {
            values.remove("method");
            values.put("action", List.of(method.substring(ActionCall.PREFIX.length())));
        }
        return new Arguments(values);
    }

    @Override
    public Integer call() {
        Explanation explanation = policies == null
                ? read("explain", Explanation.class)
                : Explanation.offline(
                        arguments(),
                        new CallerArguments(
                                PolicyFiles.load(policies), ExternalCallers.NOBODY, IPV6_PREFIX, null, Instant.now()));
        String caller = explanation.tenant() == null ? "no tenant" : "tenant " + explanation.tenant();
        String keys = listed("team", explanation.teams()) + listed("key", explanation.keys());
        report.print(
                Table.text("Caller: " + caller + ", plan " + explanation.plan() + keys
                                + (explanation.address() == null ? "" : ", from " + explanation.address()))
                        + "\n"
                        + (explanation.route() == null ? "" : "Route:  " + Table.text(explanation.route()) + "\n")
                        + "\n"
                        + (explanation.limits().isEmpty()
                                ? "No limit matches.\n"
                                : CounterRows.of(explanation.limits(), false, true))
                        + "\n"
                        + (explanation.status() == 200 ? "" : explanation.status() + " ")
                        + Table.text(explanation.verdict()) + "\n",
                explanation);
        return ExitCode.OK;
    }

    private static String listed(String noun, List<String> names) {
        return names.isEmpty() ? "" : ", " + noun + (names.size() == 1 ? " " : "s ") + Phrases.listed(names);
    }
}
