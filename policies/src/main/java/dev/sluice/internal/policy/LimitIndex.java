package dev.sluice.internal.policy;

import dev.sluice.internal.request.PathIndex;
import dev.sluice.internal.request.Request;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;

/** Limits arranged by the segments of their patterns, so that a request is tried only against those it may match. */
public final class LimitIndex {

    static final LimitIndex EMPTY = new LimitIndex(List.of());

    private final List<Limit> limits;
    private final Map<String, Limit> byName = new HashMap<>();
    private final PathIndex paths = new PathIndex();

    public LimitIndex(List<Limit> limits) {
        this.limits = List.copyOf(limits);
        for (int position = 0; position < limits.size(); position++) {
            byName.put(limits.get(position).name().toLowerCase(Locale.ROOT), limits.get(position));
            Coverage coverage = limits.get(position).coverage();
            if (coverage.hasEveryEndpoint()) {
                paths.add("/**", position);
            }
            for (Endpoint endpoint : coverage.match()) {
                paths.add(endpoint.pattern(), position);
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
            paths.collect(reading, candidates);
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
}
