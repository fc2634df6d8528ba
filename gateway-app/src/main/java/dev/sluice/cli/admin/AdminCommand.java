package dev.sluice.cli.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.CliEnvironment;
import dev.sluice.cli.Report;
import dev.sluice.internal.admin.Arguments;
import dev.sluice.internal.policy.Digests;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Spec;

/** A command whose options go to the admin API under their own names. */
public abstract class AdminCommand implements Callable<Integer> {
    private static final Set<String> OWN_OPTIONS = Set.of("json", "csv", "policies", "by");

    @Mixin
    final Report report = new Report();

    @Spec
    private @Nullable CommandSpec spec;

    private @Nullable AdminClient client;

    AdminClient client() {
        if (client == null) {
            client = new AdminClient(
                    ((CliEnvironment) requireNonNull(spec).root().userObject()).environment());
        }
        return client;
    }

    <T> T read(String command, Class<T> type) {
        return client().parse(client().get(command, arguments()), type);
    }

    <T> T change(String command, Class<T> type) {
        return client().parse(client().post(command, arguments()), type);
    }

    /** Sends a change with one more argument turned on. */
    <T> T change(String command, String turnedOn, Class<T> type) {
        Map<String, List<String>> values = new LinkedHashMap<>(arguments().values());
        values.put(turnedOn, List.of("true"));
        return client().parse(client().post(command, new Arguments(values)), type);
    }

    /** A key itself never leaves this machine. */
    Arguments arguments() {
        Map<String, List<String>> values = new LinkedHashMap<>();
        for (ArgSpec argument : requireNonNull(spec).args()) {
            String name = argument instanceof OptionSpec option
                    ? option.longestName().substring(2)
                    : argument.paramLabel().toLowerCase(Locale.ROOT);
            List<String> given = argument.originalStringValues();
            if (name.equals("api-key") && !given.isEmpty()) {
                values.put("key-hash", List.of(Digests.ofKey(given.get(0).strip())));
            } else if (argument.type() == boolean.class && !given.isEmpty() && !OWN_OPTIONS.contains(name)) {
                values.put(name, List.of(String.valueOf(argument.<Object>getValue())));
            } else if (!given.isEmpty() && !OWN_OPTIONS.contains(name)) {
                values.put(name, given);
            }
        }
        return new Arguments(values);
    }
}
