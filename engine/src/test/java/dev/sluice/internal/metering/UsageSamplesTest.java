package dev.sluice.internal.metering;

import static dev.sluice.testing.ModelApi.json;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.policy.UsageKind;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.testing.AwsMessages;
import dev.sluice.testing.ModelApi;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

class UsageSamplesTest {

    private static final int ESTIMATED_INPUT = 77;

    private final ResponseScanner scanner = new ResponseScanner();

    @ParameterizedTest
    @CsvFileSource(resources = "/usage-samples.csv", delimiter = '|', quoteCharacter = '`')
    void aResponseIsChargedByItsApisOwnArithmetic(String path, String response, String expected) {
        scanner.begin(new RequestPath(path), name -> List.of());

        pass(List.of(json(response).getBytes(UTF_8)));

        assertThat(charged()).isEqualTo(expected);
    }

    @Test
    void everyFigureIsOneThatIsRead() {
        assertThat(Apis.ALL.stream().flatMap(api -> api.usage().keySet().stream()))
                .isSubsetOf(Stream.concat(
                                UsageKind.ALL.stream().map(UsageKind::toString),
                                Stream.of("total", "seconds", "model", "unreported"))
                        .toList());
    }

    @Test
    void aFigureThatIsNotExplainedIsNamed() {
        pass(List.of(json("{'usage':{'input_tokens':5,'output_tokens':8,'dreamt_tokens':100}}")
                .getBytes(UTF_8)));

        assertThat(scanner.doubts()).containsExactly("dreamt_tokens");
    }

    @Test
    void bedrockReportsOtherModelsInHeaders() {
        Map<String, List<String>> headers = Map.of(
                "x-amzn-bedrock-input-token-count",
                List.of("12"),
                "x-amzn-bedrock-output-token-count",
                List.of("3"),
                "x-amzn-bedrock-service-tier",
                List.of("priority"));
        scanner.begin(new RequestPath("/model/m/invoke"), name -> headers.getOrDefault(name, List.of()));

        pass(List.of(json("{'generation':'Some words of an answer'}").getBytes(UTF_8)));

        assertThat(charged()).isEqualTo("input=12 output=3 in priority");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 7, 10_000})
    void bedrocksStreamIsReadHoweverItIsCut(int size) {
        byte[] stream = joined(AwsMessages.converse(List.of("one", "two", "three"), 400));

        assertThat(pass(IntStream.iterate(0, at -> at < stream.length, at -> at + size)
                        .mapToObj(at -> Arrays.copyOfRange(stream, at, Math.min(stream.length, at + size)))
                        .toList()))
                .isEqualTo(stream);
        assertThat(charged()).isEqualTo("input=400 output=3");
    }

    @Test
    void anthropicsEventsAreReadInsideBedrocks() {
        List<byte[]> events =
                ModelApi.ANTHROPIC.stream(List.of("one?", "two>>"), ModelApi.usageOf(50, 20, 10, 9), true).stream()
                        .filter(event -> event.contains("data: "))
                        .map(event -> AwsMessages.chunk(event.substring(event.indexOf('{'))))
                        .toList();

        pass(events.subList(0, 4));
        assertThat(charged()).isEqualTo("? input=50 cached-input=20 cache-write=10 output=3");
        pass(events.subList(4, events.size()));
        assertThat(charged()).isEqualTo("input=50 cached-input=20 cache-write=10 output=9");
    }

    @Test
    void bedrocksStreamIsEndedWithAnExceptionBetweenTwoMessages() {
        List<byte[]> events = AwsMessages.converse(List.of("one", "two"), 400);
        byte[] before = joined(events.subList(0, 2));

        byte[] passed =
                joined(new MeteredBody(scanner, false, () -> Mono.just(new MeteredBody.StreamError("code", "No.")))
                        .of(Flux.just(joined(events)))
                        .collectList()
                        .block());

        assertThat(passed).startsWith(before);
        assertThat(ByteBuffer.wrap(passed).getInt(before.length)).isEqualTo(passed.length - before.length);
        assertThat(new String(passed, ISO_8859_1))
                .contains("throttlingException", json("{'message':'No.'}"))
                .doesNotContain("two");
    }

    @Test
    void theLogKeepsAllThatAPriceDependsOn() {
        ModelCall call = new ModelCall("small", false, 5, 9, false, List.of("big"), Set.of("flex"), null);
        TokenUsage usage = new TokenUsage(
                List.of(
                        new TokenUsage.Pass("big", Map.of(UsageKind.INPUT, 9L, UsageKind.AUDIO_INPUT, 4L)),
                        new TokenUsage.Pass(null, Map.of(UsageKind.OUTPUT, 2L, UsageKind.SEARCH, 1L))),
                Set.of("flex"));
        ObjectNode line = JsonMapper.shared().createObjectNode();

        LoggedUsage.put(call, line);
        LoggedUsage.put(usage, line);

        assertThat(LoggedUsage.in(line)).isEqualTo(new RequestOutcome.Usage(call, usage, Map.of(), true));
    }

    private byte[] pass(List<byte[]> parts) {
        return joined(new MeteredBody(scanner, false, () -> null)
                .of(Flux.fromIterable(parts))
                .collectList()
                .block());
    }

    private String charged() {
        TokenUsage usage = scanner.tokens(ESTIMATED_INPUT);
        return (scanner.isExact() ? "" : "? ")
                + usage.passes().stream()
                        .map(pass -> (pass.model() == null ? "" : pass.model() + ": ")
                                + pass.counts().entrySet().stream()
                                        .map(Object::toString)
                                        .collect(joining(" ")))
                        .collect(joining(", "))
                + (usage.tiers().isEmpty() ? "" : " in " + String.join(" ", new TreeSet<>(usage.tiers())));
    }

    private static byte[] joined(List<byte[]> parts) {
        return ModelRequestTest.joined(parts);
    }
}
