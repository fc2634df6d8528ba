package dev.sluice.testing;

import dev.sluice.internal.policy.TokenUsage;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Answers as every {@link ModelApi} does, for an {@link Upstream}. A request says what it is to use in the headers
 * {@code X-Input} and {@code X-Output}, and each token of output is one {@link #WORD}.
 */
public final class ModelServer implements BiFunction<HttpServerRequest, HttpServerResponse, Publisher<Void>> {

    public static final String WORD = " tok";

    private final Queue<String> bodies = new ConcurrentLinkedQueue<>();
    private final UnaryOperator<Flux<String>> pace;

    /** Takes what to make of a response's events, such as slowing them down. */
    public ModelServer(UnaryOperator<Flux<String>> pace) {
        this.pace = pace;
    }

    /** The bodies of the requests so far. */
    public List<String> bodies() {
        return List.copyOf(bodies);
    }

    public static long wordsIn(String stream) {
        return Pattern.compile('"' + WORD + '"').matcher(stream).results().count();
    }

    @Override
    public Publisher<Void> apply(HttpServerRequest request, HttpServerResponse response) {
        ModelApi api = Stream.of(ModelApi.values())
                .filter(one -> request.uri().endsWith(one.path()))
                .findFirst()
                .orElse(ModelApi.CHAT);
        TokenUsage used = TokenUsage.of(
                request.requestHeaders().getInt("X-Input", 10),
                request.requestHeaders().getInt("X-Output", 5));
        return request.receive().aggregate().asString().defaultIfEmpty("{}").flatMap(body -> {
            bodies.add(body);
            JsonNode asked = JsonMapper.shared().readTree(body);
            if (request.uri().endsWith("/converse-stream")) {
                return response.header("Content-Type", "application/vnd.amazon.eventstream")
                        .sendByteArray(Flux.fromIterable(
                                AwsMessages.converse(Collections.nCopies((int) used.output(), WORD), used.input())))
                        .then();
            }
            response.compression(
                    request.requestHeaders().get("Accept-Encoding", "").contains("gzip"));
            if (!asked.path("stream").asBoolean(asked.has("contents"))) {
                String whole = api.whole(WORD.repeat((int) used.output()), used);
                return pace.apply(Flux.just(whole))
                        .flatMap(text -> response.header("Content-Type", "application/json")
                                .sendString(Mono.just(text)))
                        .then();
            }
            List<String> events = api.stream(
                    Collections.nCopies((int) used.output(), WORD),
                    used,
                    asked.at("/stream_options/include_usage").asBoolean(false));
            return response.header("Content-Type", api.streamType())
                    .sendString(pace.apply(Flux.fromIterable(events)))
                    .then();
        });
    }
}
