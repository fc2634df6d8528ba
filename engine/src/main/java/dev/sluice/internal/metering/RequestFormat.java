package dev.sluice.internal.metering;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The fields of a call that matter, as {@link JsonScanner} writes paths. {@link Api} describes them. */
record RequestFormat(
        Set<String> caps,
        Set<String> choices,
        Set<String> tiers,
        Set<String> otherModels,
        Set<String> modelBehind,
        Set<String> with,
        Map<String, Set<String>> refusedWith) {

    private static final Map<String, RequestFormat> BY_NAME =
            Apis.ALL.stream().collect(Collectors.toUnmodifiableMap(Api::name, api -> of(List.of(api))));

    /** For a path that is not known, which a route may rewrite to any API's. */
    private static final RequestFormat ANY = of(Apis.ALL);

    static RequestFormat of(@Nullable Api api) {
        return api == null ? ANY : requireNonNull(BY_NAME.get(api.name()));
    }

    /** Whether a field holds a name or a setting, and is no part of the prompt. */
    boolean names(String path) {
        return path.equals("model")
                || tiers.contains(path)
                || otherModels.contains(path)
                || modelBehind.contains(path)
                || refusedWith.containsKey(path);
    }

    private static RequestFormat of(List<Api> apis) {
        Map<String, Set<String>> refusedWith = new HashMap<>();
        // A route may rewrite one API's path to another's.
        refusedWith.put("background", Set.of("true"));
        apis.forEach(api -> api.refusedWith()
                .forEach((field, values) -> refusedWith.put(JsonScanner.normalised(field), Set.copyOf(values))));
        return new RequestFormat(
                Apis.pathsOf(apis, Api::caps),
                Apis.pathsOf(apis, Api::choices),
                Apis.pathsOf(apis, Api::tiers),
                Apis.pathsOf(apis, Api::otherModels),
                Apis.pathsOf(apis, Api::modelBehind),
                Apis.pathsOf(apis, Api::with),
                refusedWith);
    }
}
