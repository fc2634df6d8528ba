package dev.sluice.internal.request;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A request as limits see it. Each list holds every value that was sent under that name. */
public interface Request {

    /** Stands among the fields of a body for its calls of tools. No field can have this name. */
    String TOOLS = "[tools]";

    String method();

    RequestPath path();

    ClientAddress address();

    List<String> headers(String name);

    List<String> queryParameters(String name);

    List<String> cookies(String name);

    /** What a path variable holds, given what reads it from the path. */
    default List<String> pathVariable(String name, Supplier<List<String>> fromPath) {
        return fromPath.get();
    }

    /**
     * The field's one value, in the form in which it is counted.
     *
     * @throws UncountableRequestException if there is no such value
     */
    String bodyField(String name);

    /** Whether its body has yet to be read for some of these fields. */
    default boolean hasUnread(Set<String> fields) {
        return false;
    }

    /**
     * The tool of each of its calls under the Model Context Protocol, in lower case.
     *
     * @throws UncountableRequestException if it may have some, and they cannot be read
     */
    default List<String> tools() {
        return List.of();
    }

    /**
     * Every value of a field of the body, folded as {@link #bodyField} is.
     *
     * @throws UncountableRequestException if the body cannot be read
     */
    default List<String> bodyValues(String name) {
        return List.of();
    }

    /**
     * What it asks of a model.
     *
     * @throws UncountableRequestException if that is ambiguous, or its body did not arrive
     */
    default ModelCall modelCall() {
        return ModelCall.FREE;
    }

    /** Whether its body has yet to be read for {@link #modelCall}. */
    default boolean hasUnreadModelCall() {
        return false;
    }

    /** The model that it is counted by. All requests without one share the empty name. */
    default String model() {
        return requireNonNullElse(modelCall().model(), "");
    }

    /**
     * The key that the resolver of a limit has given it; null if the limit lets a request without one pass.
     *
     * @throws UncountableRequestException if it has none, and needs one
     */
    default @Nullable String resolvedKey(String limitId) {
        return null;
    }

    /** The action that it stands for; null for an HTTP request. */
    default @Nullable ActionCall action() {
        return null;
    }

    /** The hosts that it names, with any port. */
    default List<String> hosts() {
        return headers("host");
    }

    /** The size of the body; negative if it is not known yet. */
    long contentLength();

    default boolean isWebSocket() {
        for (String protocols : headers("upgrade")) {
            if (protocols.toLowerCase(Locale.ROOT).contains("websocket")) {
                return true;
            }
        }
        return false;
    }

    /** Whether it is a browser's CORS preflight, which has neither credentials nor a body. */
    default boolean isPreflight() {
        return method().equals("OPTIONS")
                && Stream.of("origin", "access-control-request-method")
                        .noneMatch(name -> headers(name).isEmpty())
                && Stream.of("x-api-key", "authorization", "cookie", "transfer-encoding")
                        .allMatch(name -> headers(name).isEmpty())
                && contentLength() <= 0;
    }
}
