package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.load.Definition.Home;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.policy.load.Value.Items;
import dev.sluice.internal.policy.load.Value.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A limit written as the arguments of a filter, where Spring has flattened lists to {@code by.0}, {@code by.1}. */
public final class InlineLimit {

    public static final String KEY_RESOLVER = "key-resolver";
    public static final String DENY_EMPTY_KEY = "deny-empty-key";
    public static final String EMPTY_KEY_STATUS = "empty-key-status";

    private static final List<String> ARGUMENTS = Stream.concat(
                    LimitReader.FIELDS.stream(),
                    Stream.of("name", "order", KEY_RESOLVER, DENY_EMPTY_KEY, EMPTY_KEY_STATUS))
            .toList();
    private static final Pattern NESTED = Pattern.compile("([^.\\[]+)[.\\[](.+?)]?");

    /** Spring drops the colon from a key such as {@code header:X-Env}. */
    private static final Pattern LOST_COLON = Pattern.compile("^(header|query|body)(?=\\w)");

    private static final Pattern CAMEL_HUMP = Pattern.compile("(?<=[a-z])(?=[A-Z])");

    private final Layer layer;
    private final Map<String, String> arguments;
    private final Fields fields;
    private final @Nullable String name;

    /**
     * Checks the arguments.
     *
     * @param where names the filter in messages
     * @throws InvalidPolicyException with every mistake in the arguments
     */
    public InlineLimit(Layer layer, Map<String, String> arguments, String where) {
        Problems problems = new Problems();
        this.layer = layer;
        this.arguments = Map.copyOf(arguments);
        this.fields = nest(arguments, SourceLocation.of(where, 0));
        problems.fields(fields, ARGUMENTS, "arguments");
        this.name = problems.read(fields.get("name"), Syntax::name);
        read("", "", problems, null);
    }

    /** The name it was given, if any. */
    public @Nullable String name() {
        return name;
    }

    public boolean isSameAs(InlineLimit other) {
        return layer == other.layer && arguments.equals(other.arguments);
    }

    /**
     * The limit, counted for {@code route} alone; null if it is unlimited.
     *
     * @param plans the names that {@code exempt} may use; null to accept any
     * @throws InvalidPolicyException if it exempts another plan
     */
    public @Nullable Limit on(String route, String defaultName, @Nullable Set<String> plans) {
        return read(requireNonNullElse(name, defaultName), route, new Problems(), plans);
    }

    private @Nullable Limit read(String called, String route, Problems problems, @Nullable Set<String> plans) {
        Limit limit = new LimitReader(problems, plans, null, Visibility.FULL)
                .read(new Definition(called, layer, Home.ROUTE, route, fields));
        if (problems.errorCount() > 0) {
            throw new InvalidPolicyException(problems.inOrder());
        }
        return limit;
    }

    /** The field that an argument is or is part of, as a policy spells it. */
    public static String fieldOf(String argument) {
        Matcher parts = NESTED.matcher(argument);
        return CAMEL_HUMP
                .matcher(parts.matches() ? parts.group(1) : argument)
                .replaceAll("-")
                .toLowerCase(Locale.ROOT);
    }

    private static Fields nest(Map<String, String> arguments, SourceLocation filter) {
        Map<String, Value> entries = new TreeMap<>();
        Map<String, Map<String, Value>> nested = new HashMap<>();
        arguments.forEach((key, text) -> {
            Matcher parts = NESTED.matcher(key);
            String field = fieldOf(key);
            Value value = new Text(filter.field(field, 0), Syntax.tidy(text));
            if (parts.matches()) {
                nested.computeIfAbsent(field, unused -> new TreeMap<>())
                        .put(LOST_COLON.matcher(parts.group(2)).replaceFirst("$1:"), value);
            } else {
                entries.put(field, value);
            }
        });
        nested.forEach((field, parts) -> {
            SourceLocation location = filter.field(field, 0);
            boolean isList = parts.containsKey("0");
            entries.put(field, isList ? new Items(location, List.copyOf(parts.values())) : new Fields(location, parts));
        });
        return new Fields(filter, entries);
    }
}
