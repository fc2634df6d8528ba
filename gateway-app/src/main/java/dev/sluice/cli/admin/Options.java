package dev.sluice.cli.admin;

import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Options that several commands have. {@link AdminCommand} reads them from picocli's model. */
@SuppressWarnings("UnusedVariable")
final class Options {
    private Options() {}

    static final class OfTenant {
        @Option(names = "--tenant", paramLabel = "NAME", description = "The tenant.")
        private @Nullable String tenant;

        @Option(
                names = "--plan",
                paramLabel = "NAME",
                description = "The plan of a tenant that has no file, and that no replica has seen yet.")
        private @Nullable String plan;
    }

    static final class OfMember {
        @Option(names = "--team", paramLabel = "NAME", description = "One of the tenant's teams.")
        private @Nullable String team;

        @Option(names = "--key", paramLabel = "ID", description = "One of the tenant's keys, by its id.")
        private @Nullable String key;
    }

    static final class OfClient {
        @Mixin
        private final OfMember member = new OfMember();

        @Option(
                names = "--api-key",
                paramLabel = "KEY",
                arity = "0..1",
                interactive = true,
                prompt = "Key: ",
                description = "A key itself, in place of --tenant and --key. Without a value, it is asked for.")
        private @Nullable String apiKey;

        @Option(
                names = "--ip",
                paramLabel = "ADDRESS",
                description = "The client's address; for block, also a CIDR range.")
        private @Nullable String ip;
    }

    static final class OfSubject {
        @Option(names = "--user", paramLabel = "NAME", description = "The principal's name, or a JWT's subject.")
        private @Nullable String user;

        @Option(
                names = "--value",
                paramLabel = "[NAME=]VALUE",
                description = "What a limit is counted by, such as the user name in a login's body, or model=NAME.")
        private @Nullable List<String> values;
    }

    static final class Reason {
        @Option(names = "--reason", paramLabel = "TEXT", description = "Why, for the audit log.")
        private @Nullable String reason;
    }

    static final class Length {
        @Option(
                names = "--for",
                required = true,
                paramLabel = "TIME",
                description = "How long, such as 30m, 24h or 7d.")
        private @Nullable String length;

        @Option(
                names = "--replace",
                description =
                        "Replace a block or override of the same target that is someone else's, or lasts longer, without asking.")
        private boolean replaces;
    }
}
