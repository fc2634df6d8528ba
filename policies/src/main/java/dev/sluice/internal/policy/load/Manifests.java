package dev.sluice.internal.policy.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Phrases;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.DumperOptions.ScalarStyle;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/** Finds the policy files in Kubernetes manifests, as the gateway would once they were applied. */
final class Manifests {
    private static final Pattern MANIFEST = Pattern.compile("(?m)^(?!\\s*#).*?\\bapiVersion[\"']?\\s*:");
    private static final Pattern POLICY = Pattern.compile("(?m)^[{\" ]*(tenant|plans)\"?:");
    private static final int DEEPEST_LIST = 3;

    private final Problems problems;
    private final ConfigMaps configMaps;
    private final Map<String, Origin> names = new HashMap<>();
    private final Set<String> namespaces = new HashSet<>();
    private String file = "";

    Manifests(Problems problems) {
        this.problems = problems;
        this.configMaps = new ConfigMaps(problems);
    }

    static boolean isOne(String text) {
        return MANIFEST.matcher(text).find();
    }

    void read(String name, String text) {
        file = name;
        YamlDocuments.compose(text, line -> SourceLocation.of(name, line), problems)
                .forEach(object -> read(object, 0));
    }

    Listing listing(String source) {
        return configMaps.listing(source);
    }

    private void read(Node object, int depth) {
        Map<String, Node> fields = fieldsOf(object);
        String kind = textOf(fields.get("kind"));
        if (kind.endsWith("List") && depth < DEEPEST_LIST && fields.get("items") instanceof SequenceNode items) {
            items.getValue().forEach(item -> read(item, depth + 1));
        } else if (kind.equals("ConfigMap")) {
            readConfigMap(object, fields);
        } else if (fieldsOf(fieldsOf(fields.get("metadata")).get("labels")).containsKey(ConfigMaps.LABEL)
                || (kind.isEmpty() && !fields.isEmpty())) {
            problems.error(locationOf(object), "expected a manifest with kind: ConfigMap");
        }
    }

    private void readConfigMap(Node object, Map<String, Node> fields) {
        Map<String, Node> metadata = fieldsOf(fields.get("metadata"));
        Map<String, Node> data = fieldsOf(fields.get("data"));
        Map<String, Node> binary = fieldsOf(fields.get("binaryData"));
        String name = textOf(metadata.get("name"));
        Node label = fieldsOf(metadata.get("labels")).get(ConfigMaps.LABEL);
        if (name.isEmpty()) {
            problems.error(locationOf(object), "missing field \"metadata.name\"");
            return;
        }
        if (label == null || !isText(label) || !textOf(label).equals("true")) {
            explainWhyUnread(object, label, data);
            return;
        }
        if (isNamedOnce(name, object)) {
            checkNamespace(metadata.get("namespace"));
            Map<String, ConfigMaps.Entry> entries = new HashMap<>();
            data.forEach((key, value) -> entryOf(name, key, value, false).ifPresent(entry -> entries.put(key, entry)));
            binary.forEach((key, value) -> entryOf(name, key, value, true).ifPresent(entry -> entries.put(key, entry)));
            configMaps.addEntries(name, entries);
            if (data.isEmpty() && binary.isEmpty()) {
                problems.error(locationOf(object), "expected a policy file under data, found none");
            }
        }
    }

    /** Says why a ConfigMap is not read, unless its label says "false" and so means that. */
    private void explainWhyUnread(Node object, @Nullable Node label, Map<String, Node> data) {
        if (label != null && !(isText(label) && textOf(label).equals("false"))) {
            problems.error(locationOf(label), ConfigMaps.LABEL + ": expected \"true\", in quotes and in lower case");
        } else if (label == null
                && data.values().stream()
                        .anyMatch(value -> POLICY.matcher(textOf(value)).find())) {
            problems.error(
                    locationOf(object),
                    "the gateway would not see this policy; add the label " + ConfigMaps.LABEL + ": \"true\"");
        }
    }

    private boolean isNamedOnce(String name, Node object) {
        Origin first = names.putIfAbsent(name, locationOf(object).origin());
        if (first != null) {
            problems.error(locationOf(object), "duplicate ConfigMap; it would replace the one at " + first);
        }
        return first == null;
    }

    private void checkNamespace(@Nullable Node namespace) {
        if (namespace != null && namespaces.add(textOf(namespace)) && namespaces.size() > 1) {
            problems.error(
                    locationOf(namespace), "another policy is in another namespace, and a gateway reads only its own");
        }
    }

    /** An entry of a ConfigMap. Only in a literal block are the entry's lines those of the manifest. */
    private Optional<ConfigMaps.Entry> entryOf(String configMap, String key, Node value, boolean base64) {
        if (!(value instanceof ScalarNode scalar) || !isText(value)) {
            problems.error(
                    locationOf(value), "expected the policy as text; put a | after " + Phrases.quoted(key + ":"));
            return Optional.empty();
        }
        SourceLocation before = scalar.getScalarStyle() == ScalarStyle.LITERAL && !base64
                ? locationOf(value)
                : SourceLocation.of(file + " (" + ConfigMaps.idOf(configMap, key) + ")", 0);
        try {
            byte[] content = base64
                    ? Base64.getMimeDecoder().decode(scalar.getValue())
                    : scalar.getValue().getBytes(UTF_8);
            return Optional.of(new ConfigMaps.Entry(content, before));
        } catch (IllegalArgumentException e) {
            problems.error(locationOf(value), "expected Base64 under binaryData");
            return Optional.empty();
        }
    }

    private Map<String, Node> fieldsOf(@Nullable Node node) {
        Map<String, Node> fields = new LinkedHashMap<>();
        if (node instanceof MappingNode mapping) {
            for (NodeTuple entry : mapping.getValue()) {
                if (fields.put(textOf(entry.getKeyNode()), entry.getValueNode()) != null) {
                    problems.error(
                            locationOf(entry.getKeyNode()), "duplicate field; is a --- missing between two manifests?");
                }
            }
        }
        return fields;
    }

    private SourceLocation locationOf(Node node) {
        return SourceLocation.of(file, node.getStartMark().getLine() + 1);
    }

    private static boolean isText(Node node) {
        return node.getTag().equals(Tag.STR);
    }

    private static String textOf(@Nullable Node node) {
        return node instanceof ScalarNode scalar ? scalar.getValue() : "";
    }
}
