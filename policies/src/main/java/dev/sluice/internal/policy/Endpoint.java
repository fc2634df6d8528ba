package dev.sluice.internal.policy;

import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** A path pattern with an optional method, or an action: one entry of {@code match} or {@code except}. */
public final class Endpoint {

    private static final PathPatternParser IGNORING_CASE = new PathPatternParser();

    static {
        IGNORING_CASE.setCaseSensitive(false);
    }

    private final @Nullable String method;
    private final @Nullable String action;
    private final PathPattern loose;
    private final PathPattern exact;

    /**
     * Takes the method in upper case, or null for any.
     *
     * @throws org.springframework.web.util.pattern.PatternParseException if the pattern is not one of Spring's
     */
    public Endpoint(@Nullable String method, String pattern) {
        this(method, pattern, null);
    }

    public Endpoint(ActionCall action) {
        this(null, action.path(), action.name());
    }

    private Endpoint(@Nullable String method, String pattern, @Nullable String action) {
        this.method = method;
        this.action = action;
        this.exact = PathPatternParser.defaultInstance.parse(pattern);
        this.loose = IGNORING_CASE.parse(pattern.replaceFirst("(?<=.)/$", ""));
    }

    public String pattern() {
        return loose.getPatternString();
    }

    public @Nullable String action() {
        return action;
    }

    boolean hasMethod() {
        return method != null;
    }

    /** Whether some upstream could take the request for this endpoint. */
    boolean mayBe(Request request) {
        ActionCall call = request.action();
        if (call != null || action != null) {
            return call != null && call.name().equals(action);
        }
        return mayBe(request.method(), request.path());
    }

    boolean mayBe(String sent, RequestPath path) {
        if (covers(sent.toUpperCase(Locale.ROOT))) {
            for (PathContainer reading : path.endpoints()) {
                if (matches(loose, reading, true)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Whether every upstream would. */
    boolean surelyIs(Request request) {
        PathContainer path = request.action() == null && covers(request.method())
                ? request.path().plain()
                : null;
        return path != null && matches(exact, path, false);
    }

    /** What the path variable holds in each reading that matches. A suffix that the variable can take in is part of it. */
    List<String> variable(String name, Request request) {
        if (!mayBe(request)) {
            return List.of();
        }
        List<String> values = variable(name, request.path().readings());
        return values.isEmpty() ? variable(name, request.path().endpoints()) : values;
    }

    private List<String> variable(String name, List<PathContainer> readings) {
        return readings.stream()
                .map(reading -> attempt(() -> loose.matchAndExtract(reading), () -> {
                    throw new UncountableRequestException("The path is too long to be counted.");
                }))
                .filter(Objects::nonNull)
                .map(match -> RequestPath.bare(match.getUriVariables().getOrDefault(name, "")))
                .toList();
    }

    private static boolean matches(PathPattern pattern, PathContainer path, boolean inDoubt) {
        return attempt(() -> pattern.matches(path), () -> inDoubt);
    }

    /** Runs a match. On a long segment, Spring gives up after a million steps, or a nested expression fills the stack. */
    private static <T extends @Nullable Object> T attempt(Supplier<T> match, Supplier<T> inDoubt) {
        try {
            return match.get();
        } catch (IllegalStateException | StackOverflowError tooLong) {
            return inDoubt.get();
        }
    }

    private boolean covers(String sent) {
        return method == null || method.equals(sent) || (method.equals("GET") && sent.equals("HEAD"));
    }

    @Override
    public String toString() {
        if (action != null) {
            return ActionCall.PREFIX + action;
        }
        return method == null ? exact.getPatternString() : method + " " + exact.getPatternString();
    }
}
