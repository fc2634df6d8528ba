package dev.sluice.internal.policy;

import dev.sluice.internal.request.Request;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;

/** Limits arranged by the segments of their patterns, so that a request is tried only against those it may match. */
public final class LimitIndex {

    private static final Pattern LITERAL = Pattern.compile("[\\w.~-]+");
    private static final String ANY_SEGMENT = "*";

    static final LimitIndex EMPTY = new LimitIndex(List.of());

    private final List<Limit> limits;
    private final Map<String, Limit> byName = new HashMap<>();
    private final Node root = new Node();

    public LimitIndex(List<Limit> limits) {
        this.limits = List.copyOf(limits);
        for (int position = 0; position < limits.size(); position++) {
            byName.put(limits.get(position).name().toLowerCase(Locale.ROOT), limits.get(position));
            Coverage coverage = limits.get(position).coverage();
            if (coverage.hasEveryEndpoint()) {
                root.positions.set(position);
            }
            for (Endpoint endpoint : coverage.match()) {
                nodeOf(endpoint.pattern()).positions.set(position);
            }
        }
    }

    public List<Limit> all() {
        return limits;
    }

    /** Takes the name in lower case. */
    @Nullable
    Limit named(String name) {
        return byName.get(name);
    }

    /** The limits that cover the request, in the order they were written. */
    List<Limit> covering(Request request, Caller caller) {
        if (limits.isEmpty()) {
            return new ArrayList<>(0);
        }
        BitSet candidates = new BitSet();
        for (PathContainer reading : request.path().endpoints()) {
            root.collect(reading.elements(), 1, candidates);
        }
        List<Limit> covering = new ArrayList<>();
        for (int position = candidates.nextSetBit(0); position >= 0; position = candidates.nextSetBit(position + 1)) {
            Limit limit = limits.get(position);
            if (limit.covers(request, caller)) {
                covering.add(limit);
            }
        }
        return covering;
    }

    private Node nodeOf(String pattern) {
        Node node = root;
        for (String segment : pattern.substring(1).split("/", -1)) {
            if (segment.isEmpty() || segment.contains("**") || segment.contains("{*") || segment.contains("\\")) {
                break;
            }
            String step = LITERAL.matcher(segment).matches() ? segment.toLowerCase(Locale.ROOT) : ANY_SEGMENT;
            node = node.children.computeIfAbsent(step, unused -> new Node());
        }
        return node;
    }

    private static final class Node {
        final BitSet positions = new BitSet();
        final Map<String, Node> children = new HashMap<>();

        /** Separators and segments alternate in {@code path}, starting with a separator. */
        void collect(List<PathContainer.Element> path, int at, BitSet found) {
            found.or(positions);
            if (children.isEmpty()) {
                return;
            }
            String segment = at < path.size() ? path.get(at).value() : "";
            for (Node child : new Node[] {children.get(segment), children.get(ANY_SEGMENT)}) {
                if (child != null) {
                    child.collect(path, at + 2, found);
                }
            }
        }
    }
}
