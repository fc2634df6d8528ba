package dev.sluice.internal.request;

import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.springframework.http.server.PathContainer;

/** Positions in a list, arranged by the segments of their path patterns, so that a path is tried only against those it may match. */
public final class PathIndex {

    private static final Pattern LITERAL = Pattern.compile("[\\w.~-]+");
    private static final String ANY_SEGMENT = "*";

    private final BitSet positions = new BitSet();
    private final Map<String, PathIndex> children = new HashMap<>();

    /** Takes one of Spring's patterns. */
    public void add(String pattern, int position) {
        PathIndex node = this;
        for (String segment : (pattern.startsWith("/") ? pattern.substring(1) : "").split("/", -1)) {
            if (segment.isEmpty() || segment.contains("**") || segment.contains("{*") || segment.contains("\\")) {
                break;
            }
            String step = LITERAL.matcher(segment).matches() ? segment.toLowerCase(Locale.ROOT) : ANY_SEGMENT;
            node = node.children.computeIfAbsent(step, unused -> new PathIndex());
        }
        node.positions.set(position);
    }

    /** Adds the positions whose patterns may match a path, in any letter case. */
    public void collect(PathContainer path, BitSet found) {
        collect(path.elements(), 1, found);
    }

    /** Separators and segments alternate, starting with a separator. */
    private void collect(List<PathContainer.Element> path, int at, BitSet found) {
        found.or(positions);
        if (children.isEmpty()) {
            return;
        }
        String name = at < path.size() && path.get(at) instanceof PathContainer.PathSegment segment
                ? segment.valueToMatch().toLowerCase(Locale.ROOT)
                : "";
        for (PathIndex child : new PathIndex[] {children.get(name), children.get(ANY_SEGMENT)}) {
            if (child != null) {
                child.collect(path, at + 2, found);
            }
        }
    }
}
