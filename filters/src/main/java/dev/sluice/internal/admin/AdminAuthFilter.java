package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.address.RawRequest;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.response.Refusal;
import inet.ipaddr.IPAddress;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.core.Ordered;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferLimitException;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import org.springframework.web.server.WebHandler;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Checks the admin token on the management port, and reads the arguments from the query or a form. It hands a call straight
 * to the endpoint, since a host app's Spring Security would take the token for one of its own, and refuse it.
 */
public final class AdminAuthFilter implements WebFilter, Ordered {
    public static final String OPERATOR = "X-Sluice-Operator";

    /** A header that marks every response of the admin API. */
    public static final String MARK = "X-Sluice-Admin";

    private static final String PASS = "X-Sluice-Pass";
    private static final String MAY_OPERATE = "X-Sluice-May-Operate";
    private static final Pattern BEARER = Pattern.compile("(?i)Bearer\\s+(.+)");
    private static final int MAX_OPERATOR_LENGTH = 64;
    private static final String OWN_FILES_ONLY =
            "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

    private final PathPattern pattern;
    private final TokenCheck tokens;
    private final int ipv6Prefix;
    private final WebHandler dispatcher;
    private final ActionCommands actions;

    /** Takes the endpoint's path. */
    public AdminAuthFilter(
            String path, TokenCheck tokens, int ipv6Prefix, WebHandler dispatcher, ActionCommands actions) {
        this.actions = actions;
        this.dispatcher = dispatcher;
        this.pattern = PathPatternParser.defaultInstance.parse(path + "/{name}");
        this.tokens = tokens;
        this.ipv6Prefix = ipv6Prefix;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        ServerHttpRequest request = exchange.getRequest();
        PathPattern.PathMatchInfo match =
                pattern.matchAndExtract(request.getPath().pathWithinApplication());
        if (match == null) {
            return chain.filter(exchange);
        }
        HttpHeaders response = exchange.getResponse().getHeaders();

        response.set("X-Content-Type-Options", "nosniff");
        response.set(MARK, "1");
        response.setCacheControl("no-store");
        String name = requireNonNull(match.getUriVariables().get("name"));
        boolean isAWorkers = ActionCommands.NAMES.contains(name);
        if (!isAWorkers) {
            response.set("Content-Security-Policy", OWN_FILES_ONLY);
        }
        if (AdminEndpoint.CONSOLE.containsKey(name)) {
            return dispatcher.handle(exchange);
        }

        // The socket's peer: a header that names another would buy new guesses.
        IPAddress peer =
                Addresses.of(requireNonNullElse(RawRequest.of(request).peer(), InetAddress.getLoopbackAddress()));
        Matcher bearer =
                BEARER.matcher(requireNonNullElse(request.getHeaders().getFirst(HttpHeaders.AUTHORIZATION), ""));
        TokenCheck.Accepted shown;
        try {
            shown = tokens.check(
                    bearer.matches() ? bearer.group(1).strip() : null,
                    request.getHeaders().getFirst(PASS),
                    ClientAddress.of(peer, ipv6Prefix, false).network());
        } catch (TokenCheck.RefusedException e) {
            return e.refusal.sendProblem(exchange);
        }
        if (isAWorkers && !request.getMethod().equals(HttpMethod.POST)) {
            return Refusal.plain(
                            HttpStatus.METHOD_NOT_ALLOWED,
                            Map.of(HttpHeaders.ALLOW, "POST"),
                            "Send " + name + " as a POST.")
                    .sendProblem(exchange);
        }
        if (!isAForm(request)) {
            return Refusal.plain(
                            HttpStatus.UNSUPPORTED_MEDIA_TYPE,
                            Map.of(),
                            "Send the arguments as a form, as curl -d does.")
                    .sendProblem(exchange);
        }
        response.set(PASS, shown.pass());
        response.set(MAY_OPERATE, String.valueOf(shown.token().can().contains(AdminToken.Scope.OPERATE)));
        return exchange.getFormData()
                .map(form -> {
                    Map<String, List<String>> values = new LinkedHashMap<>(request.getQueryParams());
                    values.putAll(form);
                    Call call = new Call(
                            new Arguments(values),
                            shown.token(),
                            operatorOf(request),
                            peer.toCanonicalString(),
                            exchange);
                    return isAWorkers
                            ? actions.answer(name, call)
                            : Mono.defer(() -> dispatcher.handle(withoutBody(exchange)))
                                    .contextWrite(context -> context.put(Call.class, call));
                })
                .onErrorResume(error -> Mono.just(unreadable(error).sendProblem(exchange)))
                .flatMap(Function.identity());
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    private static Refusal unreadable(Throwable why) {
        return why instanceof DataBufferLimitException
                ? Refusal.plain(HttpStatus.CONTENT_TOO_LARGE, Map.of(), "The form is larger than any command needs.")
                : Refusal.plain(
                        HttpStatus.BAD_REQUEST,
                        Map.of(),
                        "The arguments cannot be read. Percent-encode them, in UTF-8.");
    }

    private static boolean isAForm(ServerHttpRequest request) {
        String type = request.getHeaders().getFirst(HttpHeaders.CONTENT_TYPE);
        return type == null
                || type.startsWith(MediaType.APPLICATION_FORM_URLENCODED_VALUE)
                || !request.getMethod().equals(HttpMethod.POST);
    }

    private static String operatorOf(ServerHttpRequest request) {
        String name = RequestPath.decode(requireNonNullElse(request.getHeaders().getFirst(OPERATOR), "unknown"));
        return name.substring(0, Math.min(name.length(), MAX_OPERATOR_LENGTH));
    }

    /** Hides the request's body, which Actuator would take for JSON. */
    private static ServerWebExchange withoutBody(ServerWebExchange exchange) {
        ServerHttpRequest bare = exchange.getRequest()
                .mutate()
                .headers(headers -> {
                    headers.remove(HttpHeaders.CONTENT_TYPE);
                    headers.remove(HttpHeaders.RANGE);
                })
                .build();
        return exchange.mutate()
                .request(new ServerHttpRequestDecorator(bare) {
                    @Override
                    public Flux<DataBuffer> getBody() {
                        return Flux.empty();
                    }
                })
                .build();
    }
}
