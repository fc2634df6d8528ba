package dev.sluice.internal.policy;

import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One entry of {@code when}: something of a request that has to fit one of some patterns.
 *
 * @param name which header, query parameter or field of the body; empty for the other kinds
 */
public record Condition(Kind kind, String name, List<Glob> patterns) {

    private static final Pattern PORT = Pattern.compile("\\.?(:\\d*)?$");

    public Condition {
        patterns = kind != Kind.MODEL
                ? patterns
                : patterns.stream()
                        .map(pattern -> new Glob(ModelCall.withoutCollection(pattern.toString())))
                        .toList();
    }

    /** Where the value comes from. */
    public enum Kind {
        MODEL,
        TOOL,
        HOST,
        HEADER,
        QUERY,
        BODY;

        public boolean isNamed() {
            return this != MODEL && this != TOOL && this != HOST;
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /**
     * Whether any of the request's values fits. It also holds for a body that has not been read or cannot be, or padding
     * one would be the way around a limit.
     */
    boolean holdsFor(Request request) {
        try {
            boolean inDoubt = kind == Kind.MODEL
                    ? request.modelCall().inDoubt()
                    : bodyField().anyMatch(field -> request.hasUnread(Set.of(field)));
            return inDoubt || valuesIn(request).anyMatch(this::fits);
        } catch (UncountableRequestException unreadable) {
            return true;
        }
    }

    boolean fits(String value) {
        return patterns.stream().anyMatch(pattern -> pattern.matches(value.strip()));
    }

    /** The field of the body that it looks at, if any. */
    Stream<String> bodyField() {
        return Stream.ofNullable(kind == Kind.BODY ? name : kind == Kind.TOOL ? Request.TOOLS : null);
    }

    private Stream<String> valuesIn(Request request) {
        return switch (kind) {
            case MODEL -> request.modelCall().models();
            case TOOL -> request.tools().stream();
            case HOST -> request.hosts().stream().map(host -> PORT.matcher(host).replaceFirst(""));
            case HEADER -> request.headers(name).stream();
            case QUERY -> request.queryParameters(name).stream();
            // An upstream may take a field from the query instead.
            case BODY -> Stream.concat(request.bodyValues(name).stream(), request.queryParameters(name).stream());
        };
    }

    @Override
    public String toString() {
        return kind.isNamed() ? kind + ":" + name : kind.toString();
    }
}
