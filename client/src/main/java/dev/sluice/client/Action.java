package dev.sluice.client;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Work that spends quota without an HTTP request, and whom it is for. Each method gives a new action. */
public final class Action {
    private final Map<String, List<String>> arguments;

    private Action(Map<String, List<String>> arguments) {
        this.arguments = arguments;
    }

    /** The action that limits name as {@code action:NAME}. */
    public static Action named(String name) {
        return new Action(Map.of("action", List.of(name)));
    }

    public Action tenant(String name) {
        return with("tenant", name);
    }

    /** A key's id. */
    public Action key(String id) {
        return with("key", id);
    }

    /** A key itself, in place of its tenant and its id. */
    public Action apiKey(String secret) {
        return with("api-key", secret);
    }

    public Action cost(long cost) {
        return with("cost", Long.toString(cost));
    }

    /** The input of a call to a model, and the most output that it may have. */
    public Action tokens(long input, long output) {
        return with("input-tokens", Long.toString(input)).with("output-tokens", Long.toString(output));
    }

    /** What names this piece of work. Within a day, it is charged once however often it is acquired. */
    public Action id(String id) {
        return with("id", id);
    }

    /** Any other argument: plan, team, user, ip, model or value. */
    public Action with(String name, String... values) {
        Map<String, List<String>> more = new HashMap<>(arguments);
        more.put(name, List.of(values));
        return new Action(more);
    }

    Map<String, List<String>> arguments() {
        return arguments;
    }
}
