package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.policy.load.Value.Items;
import dev.sluice.internal.policy.load.Value.Text;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.comments.CommentType;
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
import org.yaml.snakeyaml.reader.StreamReader;
import org.yaml.snakeyaml.scanner.ScannerImpl;
import org.yaml.snakeyaml.tokens.CommentToken;

/** Turns a file into one {@link Value} for each of its documents, with aliases and merge keys expanded. */
final class YamlDocuments {

    /** How much a file may grow through its aliases, in characters, with each value counting a few more. */
    private static final int MAX_EXPANSION = 8 * PolicyFile.MAX_SIZE;

    /** How many times its size a document may always take, whatever the others in its file have. */
    private static final long USUAL_EXPANSION = 8;

    private static final int WEIGHT_OF_A_VALUE = 16;
    private static final int DEEPEST = 20;
    private static final String NOT_TEXT = "not UTF-8 text, or has control characters; save it as UTF-8";

    private final PolicyFile file;
    private final Problems problems;
    private final AtomicLong expansion;
    private long ownExpansion;

    private YamlDocuments(PolicyFile file, Problems problems, AtomicLong expansion) {
        this.file = file;
        this.problems = problems;
        this.expansion = expansion;
    }

    /** The documents that are not empty; none if the file is not YAML. */
    static List<Value> parse(PolicyFile file, Problems problems) {
        return parse(file, problems, new AtomicLong());
    }

    /** The same for a part of a file, given how far the parts before it have expanded. */
    static List<Value> parse(PolicyFile file, Problems problems, AtomicLong expansion) {
        String failure = file.failure();
        try {
            if (failure == null) {
                YamlDocuments converter = new YamlDocuments(file, problems, expansion);
                return compose(file.text(), file::location, problems).stream()
                        .map(root -> converter.convert(
                                root, file.location(root.getStartMark().getLine() + 1), 0))
                        .filter(document -> !document.isBlank())
                        .toList();
            }
        } catch (IOException e) {
            failure = NOT_TEXT;
        } catch (YAMLException e) {
            failure = String.valueOf(e.getMessage());
        }
        problems.error(file.location(0), failure);
        return List.of();
    }

    /** The documents as SnakeYAML has them; none if the text is not YAML. */
    static List<Node> compose(String text, IntFunction<SourceLocation> lines, Problems problems) {
        LoaderOptions options = new LoaderOptions();
        // A file may use one anchor thousands of times, so it is the expansion that is bounded.
        options.setMaxAliasesForCollections(Integer.MAX_VALUE);
        options.setCodePointLimit(Integer.MAX_VALUE);
        try {
            List<Node> documents = new ArrayList<>();
            new Yaml(options).composeAll(new StringReader(text)).forEach(documents::add);
            return documents;
        } catch (MarkedYAMLException e) {
            Mark mark = e.getProblemMark();
            problems.error(
                    lines.apply(mark == null ? 0 : mark.getLine() + 1),
                    YamlErrors.explain(e, line -> lines.apply(line).origin().line()));
        } catch (YAMLException e) {
            problems.error(lines.apply(0), e instanceof ReaderException ? NOT_TEXT : String.valueOf(e.getMessage()));
        }
        return List.of();
    }

    /** The text of a file that is YAML, with every value still on its line. */
    static String withoutComments(PolicyFile file) {
        try {
            String text = file.text();
            if (!text.contains("#")) {
                return text;
            }
            int[] characters = text.codePoints().toArray();
            ScannerImpl tokens = new ScannerImpl(new StreamReader(text), new LoaderOptions().setProcessComments(true));
            while (tokens.checkToken()) {
                if (tokens.getToken() instanceof CommentToken comment
                        && comment.getCommentType() != CommentType.BLANK_LINE) {
                    Arrays.fill(
                            characters,
                            comment.getStartMark().getIndex(),
                            comment.getEndMark().getIndex(),
                            0);
                }
            }
            int[] kept =
                    IntStream.of(characters).filter(character -> character != 0).toArray();
            return new String(kept, 0, kept.length);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Value convert(Node node, SourceLocation location, int depth) {
        int weight = WEIGHT_OF_A_VALUE
                + (node instanceof ScalarNode scalar ? scalar.getValue().length() : 0);
        ownExpansion += weight;
        if ((expansion.addAndGet(weight) > MAX_EXPANSION && ownExpansion > USUAL_EXPANSION * file.size())
                || depth > DEEPEST) {
            throw new YAMLException("its aliases or nesting expand to far more than a policy needs");
        }
        if (node instanceof MappingNode mapping) {
            return fields(mapping, location, depth);
        }
        if (node instanceof SequenceNode sequence) {
            List<Value> items = new ArrayList<>();
            for (Node item : sequence.getValue()) {
                items.add(convert(item, location.item(items.size(), lineOf(item)), depth + 1));
            }
            return new Items(location, items);
        }
        ScalarNode scalar = (ScalarNode) node;
        return new Text(
                location,
                node.getTag().equals(Tag.NULL) ? "" : Syntax.tidy(scalar.getValue()),
                scalar.getValue(),
                !scalar.isPlain());
    }

    private Fields fields(MappingNode mapping, SourceLocation location, int depth) {
        Map<String, Value> entries = new LinkedHashMap<>();
        Map<String, Value> merged = new LinkedHashMap<>();
        for (NodeTuple entry : mapping.getValue()) {
            Node key = entry.getKeyNode();
            if (key.getTag().equals(Tag.MERGE)) {
                merge(entry.getValueNode(), location, depth, merged);
            } else if (convert(key, location, depth + 1) instanceof Text name) {
                String written = name.isBlank() ? ((ScalarNode) key).getValue() : name.text();
                Value value = convert(entry.getValueNode(), location.field(written, lineOf(key)), depth + 1);
                Value first = entries.putIfAbsent(written, value);
                if (first != null) {
                    problems.error(
                            value.location(),
                            "duplicate field; it is also on line "
                                    + first.location().origin().line());
                }
            } else {
                problems.error(
                        location.field("?", lineOf(key)), "expected a name, found braces or brackets; quote the value");
            }
        }
        return new Fields(location, entries).over(new Fields(location, merged));
    }

    private void merge(Node sources, SourceLocation location, int depth, Map<String, Value> merged) {
        for (Node source : sources instanceof SequenceNode list ? list.getValue() : List.of(sources)) {
            problems.entries(convert(source, location, depth + 1), "a mapping after <<")
                    .forEach(merged::putIfAbsent);
        }
    }

    private int lineOf(Node node) {
        return file.location(node.getStartMark().getLine() + 1).origin().line();
    }
}
