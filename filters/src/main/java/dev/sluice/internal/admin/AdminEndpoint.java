package dev.sluice.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.store.StoreException;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Stream;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.Resource;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.MediaTypeFactory;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import tools.jackson.databind.json.JsonMapper;

/**
 * The admin API and the console. It acts only on a call that {@link AdminAuthFilter} has let in, by whatever path it is
 * reached.
 */
@WebEndpoint(id = AdminEndpoint.ID)
public final class AdminEndpoint {
    public static final String ID = "sluice";

    /**
     * The console's files, which need no token. They hold no data, and a browser could not send the token with its
     * request for them.
     */
    static final Map<String, String> CONSOLE = Map.ofEntries(
            Map.entry("console", "console/console.html"),
            Map.entry("console.css", "console/console.css"),
            Map.entry("console.js", "console/console.js"),
            Map.entry("actions.js", "console/actions.js"),
            Map.entry("api.js", "console/api.js"),
            Map.entry("chart.js", "console/chart.js"),
            Map.entry("dom.js", "console/dom.js"),
            Map.entry("views.js", "console/views.js"),
            Map.entry("parts.js", "console/parts.js"),
            Map.entry("caller.js", "console/caller.js"),
            Map.entry("lookup.js", "console/lookup.js"),
            Map.entry("usage.js", "console/usage.js"),
            Map.entry("icon.svg", "console/icon.svg"),
            Map.entry("uplot.js", "uplot/uPlot.iife.min.js"),
            Map.entry("uplot.css", "uplot/uPlot.min.css"));

    private final Commands commands;

    public AdminEndpoint(Commands commands) {
        this.commands = commands;
    }

    @ReadOperation(produces = MediaType.ALL_VALUE)
    public Mono<WebEndpointResponse<Resource>> read(@Selector String name) {
        String file = CONSOLE.get(name);
        return file == null
                ? answer(call -> commands.read(name, call))
                : blocking(() -> response(
                        HttpStatus.OK,
                        MediaTypeFactory.getMediaType(file).orElseThrow(),
                        new ClassPathResource(file, AdminEndpoint.class).getContentAsByteArray()));
    }

    @WriteOperation(produces = MediaType.ALL_VALUE)
    public Mono<WebEndpointResponse<Resource>> change(@Selector String name) {
        return answer(call -> commands.change(name, call));
    }

    private static Mono<WebEndpointResponse<Resource>> answer(Function<Call, Object> command) {
        return Mono.deferContextual(context -> Mono.justOrEmpty(context.<Call>getOrEmpty(Call.class)))
                .flatMap(call -> blocking(() -> command.apply(call)).flatMap(result -> success(result, call)))
                .onErrorMap(StoreException::first)
                .switchIfEmpty(Mono.fromSupplier(() -> problem(HttpStatus.UNAUTHORIZED, "Send the admin token.")))
                .onErrorResume(
                        AdminException.class,
                        error -> Mono.just(problem(error.status(), String.valueOf(error.getMessage()))))
                .onErrorResume(
                        StoreException.class,
                        error -> Mono.just(problem(
                                HttpStatus.SERVICE_UNAVAILABLE,
                                "The store does not answer (" + error.getMessage() + ")")));
    }

    private static <T> Mono<T> blocking(Callable<T> work) {
        return Mono.fromCallable(work).subscribeOn(Schedulers.boundedElastic());
    }

    /** The answer with a result. Actuator cannot stream one, so an export is written here, and leaves it nothing to send. */
    private static Mono<WebEndpointResponse<Resource>> success(Object result, Call call) {
        if (result instanceof UsageExport export) {
            ServerHttpResponse response = call.exchange().getResponse();
            return response.writeWith(export.parts()
                            .doOnNext(part -> {
                                if (!response.isCommitted()) {
                                    response.getHeaders().setContentType(export.type());
                                    Stream.ofNullable(export.loss())
                                            .forEach(loss ->
                                                    response.getHeaders().set(BillCommands.DATA_LOST, loss.inWords()));
                                }
                            })
                            .map(part -> response.bufferFactory().wrap(part.getBytes(UTF_8))))
                    .thenReturn(new WebEndpointResponse<>(HttpStatus.OK.value()));
        }
        return Mono.just(response(
                HttpStatus.OK, MediaType.APPLICATION_JSON, JsonMapper.shared().writeValueAsBytes(result)));
    }

    private static WebEndpointResponse<Resource> problem(HttpStatus status, String detail) {
        return response(
                status,
                MediaType.APPLICATION_PROBLEM_JSON,
                JsonMapper.shared()
                        .writeValueAsBytes(
                                Refusal.plain(status, Map.of(), detail).problem()));
    }

    private static WebEndpointResponse<Resource> response(HttpStatus status, MediaType type, byte[] body) {
        return new WebEndpointResponse<>(new ByteArrayResource(body), status.value(), type);
    }
}
