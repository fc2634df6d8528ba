package dev.sluice.internal.metering;

import static dev.sluice.testing.ModelApi.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.testing.ModelApi;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.json.JsonMapper;

class MeteredBodyTest {

    private static final TokenUsage USED = ModelApi.usageOf(1234, 200, 30, 567);

    /** Words that a careless reader would take for usage, or for the end of a string or an event. */
    private static final List<String> WORDS = List.of(
            "plain",
            "\"usage\":{\"total_tokens\":9}",
            "\\",
            "\\\"",
            "\n\ndata: [DONE]\n\n",
            "}]",
            "été 🙂",
            "x".repeat(300));

    private final ResponseScanner scanner = new ResponseScanner();

    @ParameterizedTest
    @EnumSource(ModelApi.class)
    void whatIsChargedIsWhatWasReportedWhereverAResponseIsCutInTwo(ModelApi api) {
        TokenUsage used = api.reportable(USED);
        for (String response :
                List.of(api.whole(WORDS.get(1), used), String.join("", api.stream(WORDS.subList(1, 7), used, true)))) {
            byte[] bytes = response.getBytes(UTF_8);
            for (int at = 0; at <= bytes.length; at++) {
                assertExact(
                        List.of(Arrays.copyOf(bytes, at), Arrays.copyOfRange(bytes, at, bytes.length)),
                        false,
                        response,
                        used);
            }
        }
    }

    @ParameterizedTest
    @EnumSource(ModelApi.class)
    void whatIsChargedIsWhatWasReportedHoweverAResponseIsCut(ModelApi api) {
        Random random = new Random(api.name().hashCode());
        for (int run = 0; run < 300; run++) {
            List<String> words = random.ints(random.nextInt(12), 0, WORDS.size())
                    .mapToObj(WORDS::get)
                    .toList();
            TokenUsage used = api.reportable(ModelApi.usageOf(
                    1 + random.nextInt(1_000_000),
                    random.nextLong(3) * random.nextInt(900),
                    random.nextLong(3) * random.nextInt(900),
                    1 + words.size() + random.nextInt(5000)));
            String response = random.nextInt(4) == 0
                    ? api.whole(String.join("", words), used)
                    : String.join("", api.stream(words, used, true));
            String sent = random.nextBoolean() ? response : response.replaceAll("\r?\n", "\r\n");
            assertExact(cut(sent, random), false, sent, used);
        }
    }

    @Test
    void theChunkThatOnlyHasUsageIsKeptFromAClientThatDidNotAskForIt() {
        List<String> events = ModelApi.CHAT.stream(WORDS, USED, true);
        String expected = events.stream()
                .filter(event -> !event.contains("\"choices\":[]"))
                .collect(joining());
        Random random = new Random(1);
        for (int run = 0; run < 300; run++) {
            assertExact(cut(String.join("", events), random), true, expected, USED);
        }
    }

    @ParameterizedTest
    @EnumSource(ModelApi.class)
    void noChunkWaitsForTheNext(ModelApi api) {
        Sinks.Many<byte[]> upstream = Sinks.many().unicast().onBackpressureBuffer();
        ByteArrayOutputStream client = new ByteArrayOutputStream();
        new MeteredBody(scanner, false, () -> null).of(upstream.asFlux()).subscribe(client::writeBytes);
        int sent = 0;
        for (byte[] part : cut(String.join("", api.stream(WORDS, USED, true)), new Random(2))) {
            upstream.tryEmitNext(part).orThrow();
            sent += part.length;
            assertThat(client.size()).isEqualTo(sent);
        }
    }

    @ParameterizedTest
    @EnumSource(
            value = ModelApi.class,
            names = {"CHAT", "RESPONSES", "ANTHROPIC", "OLLAMA"})
    void aStreamThatBreaksOffIsEstimatedFromItsText(ModelApi api) {
        String stream = String.join("", api.stream(Collections.nCopies(50, "12345678"), USED, true));
        int twenty = Pattern.compile("12345678")
                .matcher(stream)
                .results()
                .skip(20)
                .findFirst()
                .orElseThrow()
                .start();

        pass(scanner, List.of(stream.substring(0, twenty).getBytes(UTF_8)), false);

        assertThat(scanner.isExact()).isFalse();
        assertThat(scanner.tokens(77))
                .isEqualTo(api == ModelApi.ANTHROPIC ? ModelApi.usageOf(1234, 200, 30, 41) : TokenUsage.of(77, 40));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            CHAT         | data: {'error':{'message':'No.','type':'rate_limit_exceeded','code':'rate_limit_exceeded'}}
            ANTHROPIC    | data: {'type':'error','error':{'type':'rate_limit_error','message':'No.','code':'rate_limit_exceeded'}}
            RESPONSES    | data: {'type':'error','code':'rate_limit_exceeded','message':'No.','param':null,'sequence_number':3,'error':{'message':'No.','type':'rate_limit_exceeded','code':'rate_limit_exceeded'}}
            GEMINI       | data: {'error':{'code':429,'message':'No.','status':'RESOURCE_EXHAUSTED'}}
            GEMINI_ARRAY | ,{'error':{'code':429,'message':'No.','status':'RESOURCE_EXHAUSTED'}}]
            OLLAMA       | {'error':'No.'}
            """)
    void aRefusedStepEndsTheStreamBetweenTwoEventsWithItsVendorsError(ModelApi api, String error) {
        String stream = String.join("", api.stream(List.of("one", "two", "three"), USED, true));
        Iterator<Mono<MeteredBody.StreamError>> steps = List.of(
                        Mono.<MeteredBody.StreamError>empty(),
                        Mono.just(new MeteredBody.StreamError("rate_limit_exceeded", "No.")))
                .iterator();

        String passed =
                textOf(new MeteredBody(scanner, false, steps::next).of(Flux.fromIterable(cut(stream, new Random(3)))));

        assertThat(passed.strip())
                .contains("one", "two")
                .doesNotContain("three")
                .endsWith(json(error));
        assertThat(passed.contains("\n\nevent: error\ndata: "))
                .isEqualTo(api == ModelApi.ANTHROPIC || api == ModelApi.RESPONSES);
        if (api == ModelApi.GEMINI_ARRAY) {
            assertThat(JsonMapper.shared().readTree(passed)).hasSize(3);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'data':{'extensions':{'cost':{'actualQueryCost':1}}},'extensions':{'cost':{'actualQueryCost':42}}} | 42
            {'extensions':{'cost':{'actualQueryCost':'7'}}}                                                   | 7
            {'extensions':{'cost':{'actualQueryCost':2.1}}}                                                   | 3
            [{'extensions':{'cost':{'actualQueryCost':2}}},{'extensions':{'cost':{'actualQueryCost':5}}}]     | 7
            {'extensions':{'cost':{'actualQueryCost':-2}}}                                                    |
            {'extensions':{'cost':{'actualQueryCost':null}}}                                                  |
            {'data':{'extensions':{'cost':{'actualQueryCost':1}}}}                                            |
            {'extensions.cost.actualQueryCost':1}                                                             |
            <html>{'extensions':{'cost':{'actualQueryCost':1}}}                                               |
            """)
    void aNumberIsFoundByItsWholePath(String response, Long cost) {
        scanner.want("extensions.cost.actualQueryCost");

        pass(scanner, cut(json(response), new Random(4)), false);

        assertThat(scanner.numbers().get("extensions.cost.actualQueryCost")).isEqualTo(cost);
    }

    @Test
    void usageIsFoundBehindAnyDepthOfNesting() {
        String response = json(
                "{'a':%s1%s,'usage':{'prompt_tokens':3,'completion_tokens':4}}",
                json("[{'b':").repeat(100_000), "}]".repeat(100_000));

        assertExact(List.of(response.getBytes(UTF_8)), false, response, TokenUsage.of(3, 4));
    }

    private static void assertExact(List<byte[]> parts, boolean hidesUsage, String expected, TokenUsage used) {
        ResponseScanner scanner = new ResponseScanner();
        assertThat(pass(scanner, parts, hidesUsage)).isEqualTo(expected);
        assertThat(scanner.tokens(-1)).as(expected).isEqualTo(used);
        assertThat(scanner.isExact()).as(expected).isTrue();
    }

    private static String pass(ResponseScanner scanner, List<byte[]> parts, boolean hidesUsage) {
        return textOf(new MeteredBody(scanner, hidesUsage, Mono::empty).of(Flux.fromIterable(parts)));
    }

    private static String textOf(Flux<byte[]> parts) {
        return new String(
                parts.collect(ByteArrayOutputStream::new, ByteArrayOutputStream::writeBytes)
                        .block()
                        .toByteArray(),
                UTF_8);
    }

    static List<byte[]> cut(String text, Random random) {
        byte[] bytes = text.getBytes(UTF_8);
        int longest = List.of(1, 3, 40, 5000).get(random.nextInt(4));
        List<byte[]> parts = new ArrayList<>();
        for (int at = 0; at < bytes.length; at += parts.get(parts.size() - 1).length) {
            parts.add(Arrays.copyOfRange(bytes, at, Math.min(bytes.length, at + 1 + random.nextInt(longest))));
        }
        return parts;
    }
}
