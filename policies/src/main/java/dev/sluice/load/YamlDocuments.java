package dev.sluice.load;

import dev.sluice.load.Value.Fields;
import dev.sluice.load.Value.Items;
import dev.sluice.load.Value.Text;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.reader.ReaderException;

/** Turns a file into one {@link Value} for each of its documents, with aliases and merge keys expanded. */
final class YamlDocuments {

    /** How much a file may grow through its aliases, in characters, with each value counting a few more. */
    private static final int LARGEST_EXPANSION = 8 * PolicyFile.LARGEST;

    private static final int WEIGHT_OF_A_VALUE = 16;
    private static final int DEEPEST = 20;

    private final Problems problems;
    private long expansion;

    private YamlDocuments(Problems problems) {
        this.problems = problems;
    }

    /** The documents that are not empty; none if the file is not YAML. */
    static List<Value> parse(PolicyFile file, Problems problems) {
        if (file.isTooLarge()) {
            problems.error(Place.of(file.name(), 0), "larger than 1 MiB; split it into several files");
            return List.of();
        }
        LoaderOptions options = new LoaderOptions();
        // A file of many tenants may use one anchor thousands of times, so it is the expansion that is bounded.
        options.setMaxAliasesForCollections(Integer.MAX_VALUE);
        YamlDocuments converter = new YamlDocuments(problems);
        List<Value> documents = new ArrayList<>();
        try {
            for (Node root : new Yaml(options).composeAll(new StringReader(file.text()))) {
                documents.add(converter.convert(root, Place.of(file.name(), lineOf(root)), 0));
            }
        } catch (MarkedYAMLException e) {
            Mark mark = e.getProblemMark();
            problems.error(Place.of(file.name(), mark == null ? 0 : mark.getLine() + 1), explain(e));
            return List.of();
        } catch (IOException | ReaderException e) {
            problems.error(Place.of(file.name(), 0), "not UTF-8 text, or has control characters; save it as UTF-8");
            return List.of();
        } catch (YAMLException e) {
            problems.error(Place.of(file.name(), 0), String.valueOf(e.getMessage()));
            return List.of();
        }
        documents.removeIf(Value::isBlank);
        return documents;
    }

    /** Does not quote the line, which may hold a key that was pasted in by mistake. */
    private static String explain(MarkedYAMLException e) {
        String problem = String.valueOf(e.getProblem());
        if (problem.endsWith("but got {")) {
            return "inside { } or [ ], YAML takes the brace of a path variable for its own; "
                    + "quote the value, as in \"POST /projects/{id}\"";
        }
        if (problem.contains("(TAB)")) {
            return "YAML does not allow a tab here; use spaces";
        }
        Mark start = e.getContextMark();
        return "not valid YAML: " + problem
                + (start == null || e.getContext() == null
                        ? ""
                        : " (" + e.getContext() + " that starts on line " + (start.getLine() + 1) + ")");
    }

    private Value convert(Node node, Place place, int depth) {
        expansion += WEIGHT_OF_A_VALUE
                + (node instanceof ScalarNode scalar ? scalar.getValue().length() : 0);
        if (expansion > LARGEST_EXPANSION || depth > DEEPEST) {
            throw new YAMLException("its aliases or nesting expand to far more than a policy needs");
        }
        if (node instanceof MappingNode mapping) {
            return fields(mapping, place, depth);
        }
        if (node instanceof SequenceNode sequence) {
            List<Value> items = new ArrayList<>();
            for (Node item : sequence.getValue()) {
                items.add(convert(item, place.item(items.size(), lineOf(item)), depth + 1));
            }
            return new Items(place, items);
        }
        return new Text(place, node.getTag().equals(Tag.NULL) ? "" : Syntax.tidy(((ScalarNode) node).getValue()));
    }

    private Fields fields(MappingNode mapping, Place place, int depth) {
        Map<String, Value> entries = new LinkedHashMap<>();
        Map<String, Value> merged = new LinkedHashMap<>();
        for (NodeTuple entry : mapping.getValue()) {
            Node key = entry.getKeyNode();
            if (key.getTag().equals(Tag.MERGE)) {
                merge(entry.getValueNode(), place, depth, merged);
            } else if (convert(key, place, depth + 1) instanceof Text name) {
                String written = name.isBlank() ? ((ScalarNode) key).getValue() : name.text();
                Value value = convert(entry.getValueNode(), place.field(written, lineOf(key)), depth + 1);
                Value first = entries.putIfAbsent(written, value);
                if (first != null) {
                    problems.error(
                            value.place(),
                            "duplicate field; it is also on line "
                                    + first.place().origin().line());
                }
            } else {
                problems.error(
                        place.field("?", lineOf(key)), "expected a name, found braces or brackets; quote the value");
            }
        }
        return new Fields(place, entries).over(new Fields(place, merged));
    }

    private void merge(Node sources, Place place, int depth, Map<String, Value> merged) {
        for (Node source : sources instanceof SequenceNode list ? list.getValue() : List.of(sources)) {
            problems.entries(convert(source, place, depth + 1), "a mapping after <<")
                    .forEach(merged::putIfAbsent);
        }
    }

    private static int lineOf(Node node) {
        return node.getStartMark().getLine() + 1;
    }
}
