package dev.sluice.internal.admission;

import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds in a request what a limit counts by. */
public final class Subjects {

    private static final Pattern SCHEME_AND_CREDENTIALS = Pattern.compile("(\\S++)\\s++(.*)");

    private static final int MAX_SHOWN_LENGTH = 256;
    private static final int DIGITS_SHOWN = 16;

    private Subjects() {}

    /** A kind and a value for each entry of {@code by}. What the request lacks, its address stands in for. */
    static List<String> of(Limit limit, Request request, Caller caller, @Nullable String tool) {
        List<String> subject = new ArrayList<>();
        for (By by : limit.by()) {
            boolean isOfAnAction = request.action() != null;
            boolean lacksAModel = isOfAnAction
                    && by.kind() == By.Kind.MODEL
                    && request.modelCall().model() == null;
            String value = lacksAModel ? null : valueOf(by, limit, request, caller, tool);
            if (lacksAModel || (isOfAnAction && request.address().proxy() && (value == null || by.equals(By.IP)))) {
                throw new UncountableRequestException("The limit \"" + limit.name() + "\" counts by " + by + ", so add "
                        + (by.kind().isNamed() ? "value=" + by.name() + "=VALUE" : by) + ".");
            }
            // The kind keeps a header that spells an address apart from that address.
            subject.add(value == null ? By.IP.toString() : by.toString());
            subject.add(value == null ? request.address().network() : value);
        }
        return subject;
    }

    /**
     * What tells a counter from the others of its tenant, team and key, such as {@code model=big-1}; null if nothing does. A value
     * that may be a secret or a person's name is the start of its SHA-256.
     */
    public static @Nullable String describe(Limit limit, Request request, Caller caller) {
        return describe(limit, request, caller, firstTool(limit, request));
    }

    /** The same for one of a request's charges. A batch has one for each tool. */
    public static @Nullable String describe(Charge charge, Request request, Caller caller) {
        Limit limit = charge.limit();
        String tool = !limit.countsBy(By.Kind.TOOL)
                ? null
                : limit.coverage().toolsOf(request).stream()
                        .filter(one ->
                                Charge.of(limit, request, caller, one).counter().equals(Marker.counterOf(charge)))
                        .findFirst()
                        .orElse(null);
        return describe(limit, request, caller, tool);
    }

    private static @Nullable String describe(Limit limit, Request request, Caller caller, @Nullable String tool) {
        StringJoiner parts = new StringJoiner(" ");
        for (By by : limit.by()) {
            String value = valueOf(by, limit, request, caller, tool);
            if (value == null || by.equals(By.IP)) {
                parts.add(By.IP + "=" + request.address().network());
            } else if (by.isWhatIsCalled()) {
                parts.add(by + "=" + value.substring(0, Math.min(value.length(), MAX_SHOWN_LENGTH)));
            } else if (by.kind() == By.Kind.USER
                    || by.equals(By.RESOLVER)
                    || by.kind().isNamed()) {
                parts.add(by + "=" + Digests.ofKey(value).substring(0, DIGITS_SHOWN));
            }
        }
        return parts.length() == 0 ? null : parts.toString();
    }

    /** The reverse of {@link #describe}: a tenant's counter by its description. Null if that is not of this limit, or has a digest in place of a value. */
    public static @Nullable Counter counterOf(Limit limit, Caller caller, @Nullable String description) {
        List<String> subject = new ArrayList<>();
        String rest = description == null ? "" : " " + description;
        for (int i = 0; i < limit.by().size(); i++) {
            By by = limit.by().get(i);
            String known = switch (by.kind()) {
                case KEY -> caller.key();
                case TENANT -> caller.tenant();
                case TEAM -> caller.team();
                case GLOBAL -> "";
                default -> null;
            };
            if (known != null) {
                subject.addAll(List.of(by.toString(), known));
                continue;
            }
            if (rest.isEmpty()) {
                return null;
            }
            String shown = by.isWhatIsCalled() ? "ip|" + Pattern.quote(by.toString()) : "ip";
            String next = limit.by().stream()
                    .skip(i + 1L)
                    .map(later -> Pattern.quote(later.toString()))
                    .collect(joining("|", "(?= (?:ip|", ")=|$)"));
            Matcher part = Pattern.compile(" (" + shown + ")=(.{0," + (MAX_SHOWN_LENGTH - 1) + "}?)" + next)
                    .matcher(rest);
            if (!part.lookingAt()) {
                return null;
            }
            subject.addAll(List.of(part.group(1), part.group(2)));
            rest = rest.substring(part.end());
        }
        return rest.isEmpty() ? Counter.of(limit, caller.tenant(), subject) : null;
    }

    /** The entries of {@code by} for which the request is counted by its address. */
    public static List<By> byAddress(Limit limit, Request request, Caller caller) {
        return limit.by().stream()
                .filter(by ->
                        by.equals(By.IP) || valueOf(by, limit, request, caller, firstTool(limit, request)) == null)
                .toList();
    }

    /** The tool of the first call that a limit by tool covers; null if there is none. */
    static @Nullable String firstTool(Limit limit, Request request) {
        return !limit.countsBy(By.Kind.TOOL)
                ? null
                : limit.coverage().toolsOf(request).stream().findFirst().orElse(null);
    }

    private static @Nullable String valueOf(By by, Limit limit, Request request, Caller caller, @Nullable String tool) {
        return switch (by.kind()) {
            case IP -> request.address().network();
            case KEY -> caller.key();
            case TENANT -> caller.tenant();
            case TEAM -> caller.team();
            case USER -> caller.user();
            case GLOBAL -> "";
            case MODEL -> request.model();
            case TOOL -> tool;
            case RESOLVER -> request.resolvedKey(limit.id());
            case HEADER -> only(by, headers(by.name(), request));
            case QUERY -> only(by, request.queryParameters(by.name()));
            case COOKIE ->
                only(
                        by,
                        request.cookies(by.name()).stream()
                                .map(RequestPath::decode)
                                .toList());
            case BODY -> request.bodyField(by.name());
            case PATH ->
                only(by, request.pathVariable(by.name(), () -> limit.coverage().pathVariable(by.name(), request)));
        };
    }

    private static List<String> headers(String name, Request request) {
        List<String> values = request.headers(name);
        return name.equals("authorization")
                ? values.stream().map(Subjects::plainCredentials).toList()
                : values;
    }

    /**
     * An Authorization header in one spelling. Servers ignore the scheme's case and the spaces after it, so neither may
     * buy a new counter.
     */
    private static String plainCredentials(String value) {
        Matcher parts = SCHEME_AND_CREDENTIALS.matcher(value.strip());
        return parts.matches() ? parts.group(1).toLowerCase(Locale.ROOT) + " " + parts.group(2) : value;
    }

    /**
     * The one value that was sent, or null. Upstreams differ in which of two values they believe, so neither can be
     * counted.
     */
    private static @Nullable String only(By by, List<String> values) {
        String first = values.isEmpty() ? "" : values.get(0).strip();
        for (String value : values) {
            if (!value.strip().equals(first)) {
                throw new UncountableRequestException("The request has different values for " + by + ". Send one.");
            }
        }
        return first.isEmpty() ? null : first;
    }
}
