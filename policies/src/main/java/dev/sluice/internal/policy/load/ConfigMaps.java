package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Origin;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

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

    /** An entry's content, and the line before its first. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    record Entry(byte[] content, SourceLocation before) {}

    /** Adds a labelled ConfigMap. */
    public void add(String configMap, Map<String, byte[]> contents) {
        Map<String, Entry> entries = new TreeMap<>();
        contents.forEach((key, content) ->
                entries.put(key, new Entry(content, SourceLocation.of(idOf(configMap, key), 0))));
        addEntries(configMap, entries);
    }

    /** Adds what another has been given. */
    public void addAll(ConfigMaps other) {
        files.addAll(other.files);
        problems.addAll(other.problems.inOrder());
    }

    /** Whether another has been given the same. */
    public boolean isSameAs(ConfigMaps other) {
        return files.equals(other.files) && problems.inOrder().equals(other.problems.inOrder());
    }

    /**
     * Adds a ConfigMap's files. Only the ConfigMap's name makes a platform, never a key. A lone entry goes by that name
     * too, so that losing or misnaming it is an empty file and not a deleted one.
     */
    void addEntries(String configMap, Map<String, Entry> entries) {
        Map<String, Entry> policies = new TreeMap<>();
        entries.forEach((key, entry) -> {
            if (PolicyDirectory.isPolicyName(key) || !key.contains(".")) {
                policies.put(key, entry);
            } else {
                problems.warn(entry.before(), "not read: a policy's key ends in .yaml or .yml, or has no dot");
            }
        });
        if (policies.isEmpty()) {
            policies.put("", new Entry(new byte[0], SourceLocation.of("configmap/" + configMap, 0)));
        }
        policies.forEach((key, entry) -> {
            Origin origin = entry.before().origin();
            files.add(new PolicyFile(
                    idOf(configMap, policies.size() == 1 ? "" : key),
                    origin.file(),
                    configMap.equals(PLATFORM),
                    origin.line(),
                    entry.content()));
        });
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
