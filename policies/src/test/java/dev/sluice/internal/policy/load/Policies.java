package dev.sluice.internal.policy.load;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import java.util.ArrayList;
import java.util.List;

/** Loads policies that tests write inline. */
public final class Policies {

    private Policies() {}

    /** The platform's file, then tenants' files named a.yaml, b.yaml and so on. */
    public static LoadedPolicy load(String platform, String... tenants) {
        List<PolicyFile> files = new ArrayList<>(List.of(new PolicyFile("platform.yaml", platform.getBytes(UTF_8))));
        for (int i = 0; i < tenants.length; i++) {
            files.add(new PolicyFile((char) ('a' + i) + ".yaml", tenants[i].getBytes(UTF_8)));
        }
        return PolicyLoader.load("policies", files);
    }

    public static Policy valid(String platform, String... tenants) {
        LoadedPolicy loaded = load(platform, tenants);
        assertThat(loaded.problems()).noneMatch(Problem::isError);
        return loaded.orThrow();
    }

    public static List<String> problems(String platform, String... tenants) {
        return load(platform, tenants).problems().stream()
                .map(Problem::toString)
                .toList();
    }

    /** A limit with these fields. */
    public static Limit limit(String fields) {
        return valid("ip: {test: {" + fields + "}}").platform().ip().all().get(0);
    }
}
