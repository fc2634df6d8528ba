package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.body.Fields;
import dev.sluice.internal.metering.ModelRequest;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.Pairs;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** A request that an operator describes. What a limit counts by comes from it, or else from {@code --value}. */
final class SyntheticRequest implements Request {

    static final String ADD_A_MODEL = "add --value model=NAME";

    private static final String MODEL = "model";

    /** The arguments that describe an action. */
    static final List<String> OF_AN_ACTION =
            List.of("action", "cost", "input-tokens", "output-tokens", "model", "value", "ip");

    private final boolean namesAMethod;
    private final String method;
    private final String target;
    private final HttpHeaders headers = new HttpHeaders();
    private final List<String> values;
    private final @Nullable ClientAddress address;

    private final boolean makesUpBody;
    private final @Nullable ActionCall action;
    private final @Nullable ModelCall callOfTheAction;
    private final RequestPath path;

    SyntheticRequest(Arguments arguments, @Nullable ClientAddress address) {
        this(arguments, address, false);
    }

    /** Takes whether a field of the body that was not given is made up, as the real request would have one. */
    SyntheticRequest(Arguments arguments, @Nullable ClientAddress address, boolean makesUpBody) {
        this.makesUpBody = makesUpBody;
        this.namesAMethod = arguments.has("method");
        this.action = !arguments.has("action")
                ? null
                : new ActionCall(arguments.require("action").toLowerCase(Locale.ROOT), arguments.count("cost", 1));
        this.method = action != null
                ? ActionCall.METHOD
                : requireNonNullElse(arguments.get("method"), "GET").toUpperCase(Locale.ROOT);
        this.target = action != null
                ? action.path()
                : requireNonNullElse(arguments.get("path"), "/").split("#", 2)[0];
        this.path = new RequestPath(target.split("\\?", 2)[0]);
        this.values = arguments.all("value");
        this.address = address;
        this.callOfTheAction = action == null ? null : modelCallOf(arguments);
        if ((action == null && !method.matches("[A-Z-]+")) || !target.startsWith("/")) {
            throw AdminException.wrongUsage("Expected a method and a path, as in: GET /api/search");
        }
        for (String header : arguments.all("header")) {
            String[] parts = header.split(":", 2);
            if (parts.length < 2 || !parts[0].strip().matches("[\\w.-]+")) {
                throw AdminException.wrongUsage("--header: expected Name: value");
            }
            headers.add(parts[0].strip(), parts[1].strip());
        }
    }

    /** The path and the query. */
    String target() {
        return target;
    }

    HttpHeaders allHeaders() {
        return headers;
    }

    boolean hasAddress() {
        return address != null;
    }

    /**
     * What {@code --value} gives for a name. A value is NAME=VALUE or, for whatever a limit is counted by, just the value or =VALUE. */
    List<String> given(String name) {
        return values.stream()
                .map(value -> value.split("=", 2))
                .filter(parts -> parts.length == 1
                        || parts[0].isEmpty()
                        || parts[0].replaceFirst("^\\w+:", "").equalsIgnoreCase(name))
                .map(parts -> parts[parts.length - 1])
                .toList();
    }

    @Override
    public String method() {
        return method;
    }

    @Override
    public RequestPath path() {
        return path;
    }

    @Override
    public @Nullable ActionCall action() {
        return action;
    }

    @Override
    public ClientAddress address() {
        return requireNonNullElse(address, ClientAddress.UNKNOWN);
    }

    @Override
    public List<String> headers(String name) {
        return orGiven(headers.getOrEmpty(name), name);
    }

    @Override
    public List<String> queryParameters(String name) {
        return orGiven(Pairs.inQuery(target, name), name);
    }

    @Override
    public List<String> cookies(String name) {
        return orGiven(Pairs.inCookies(headers.getOrEmpty(HttpHeaders.COOKIE), name), name);
    }

    @Override
    public List<String> pathVariable(String name, Supplier<List<String>> fromPath) {
        List<String> given = given(name).stream()
                .map(value -> value.toLowerCase(Locale.ROOT))
                .toList();
        return given.isEmpty() ? fromPath.get() : given;
    }

    @Override
    public String bodyField(String name) {
        return given(name).stream()
                .findFirst()
                .or(() -> Optional.of("").filter(any -> makesUpBody))
                .map(Fields::fold)
                .orElseThrow(() -> new UncountableRequestException("add --value " + name + "=VALUE"));
    }

    @Override
    public List<String> bodyValues(String name) {
        return given(name);
    }

    @Override
    public List<String> tools() {
        return (headers.containsHeader("Mcp-Name") ? headers.getOrEmpty("Mcp-Name") : given("tool"))
                .stream().map(name -> name.strip().toLowerCase(Locale.ROOT)).toList();
    }

    @Override
    public String resolvedKey(String limitId) {
        return given("key").stream()
                .findFirst()
                .orElseThrow(() -> new UncountableRequestException("add --value key=VALUE"));
    }

    /** The smallest call that there can be, so a limit refuses it only if it is spent. */
    @Override
    public ModelCall modelCall() {
        ModelCall byHead = namesAMethod ? ModelCall.ofHead(this) : callOfTheAction;
        if (byHead != null) {
            return byHead;
        }
        ModelCall call = ModelRequest.madeUp(
                path(),
                values.stream()
                        .map(value -> value.split("=", 2))
                        .filter(parts -> parts.length == 2)
                        .collect(Collectors.toMap(
                                parts -> parts[0].replaceFirst("^\\w+:", ""),
                                parts -> parts[1],
                                (first, next) -> first)));
        String model = given(MODEL).stream()
                .findFirst()
                .map(name -> name.strip().toLowerCase(Locale.ROOT))
                .orElse(call.model());
        return call.madeUp(model, model == null && namesAMethod && !makesUpBody, 0, 0);
    }

    @Override
    public String model() {
        if (modelCall().model() == null && !makesUpBody && !modelCall().isFree()) {
            throw new UncountableRequestException(ADD_A_MODEL);
        }
        return Request.super.model();
    }

    @Override
    public long contentLength() {
        String length = headers.getFirst(HttpHeaders.CONTENT_LENGTH);
        return length != null && length.matches("\\d{1,15}") ? Long.parseLong(length) : -1;
    }

    private ModelCall modelCallOf(Arguments arguments) {
        String model = arguments.has(MODEL) || values.isEmpty()
                ? arguments.get(MODEL)
                : given(MODEL).stream().findFirst().orElse(null);
        return new ModelCall(
                model == null ? null : ModelCall.nameOf(model),
                model == null,
                requireNonNullElse(arguments.count("input-tokens", 0), 0L),
                requireNonNullElse(arguments.count("output-tokens", 0), ModelCall.NO_CAP),
                false);
    }

    private List<String> orGiven(List<String> sent, String name) {
        return sent.isEmpty() ? given(name) : sent;
    }
}
