package dev.sluice.load;

import dev.sluice.policy.Origin;
import java.util.ArrayList;
import java.util.List;

/** Which entries of ConfigMaps are policy files. The gateway and {@code check} both go by this. */
public final class ConfigMaps {
    public static final String LABEL = "sluice.dev/policy";
    static final String PLATFORM = "sluice-platform";

    private final List<PolicyFile> files = new ArrayList<>();
    private final Problems problems;

    public ConfigMaps() {
        this(new Problems());
    }

    ConfigMaps(Problems problems) {
        this.problems = problems;
    }

    /** Adds an entry of a labelled ConfigMap. */
    public void add(String configMap, String key, byte[] content) {
        add(configMap, key, content, Place.of(idOf(configMap, key), 0));
    }

    /** Takes the line before the entry's first. Only the ConfigMap's name makes a platform, never the key. */
    void add(String configMap, String key, byte[] content, Place before) {
        if (PolicyDirectory.isPolicyName(key) || !key.contains(".")) {
            Origin origin = before.origin();
            files.add(new PolicyFile(
                    idOf(configMap, key), origin.file(), configMap.equals(PLATFORM), origin.line(), content));
        } else {
            problems.warn(before, "not read: a policy's key ends in .yaml or .yml, or has no dot");
        }
    }

    public Listing listing(String source) {
        return new Listing(
                source,
                "a ConfigMap named " + PLATFORM + " with one entry and the label " + LABEL + ": \"true\"",
                List.copyOf(files),
                problems.inOrder());
    }

    static String idOf(String configMap, String key) {
        return "configmap/" + configMap + "/" + key;
    }
}
