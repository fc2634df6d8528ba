package dev.sluice.internal.policy.load;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.networknt.schema.InputFormat;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.FailureMode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Holds the JSON Schema to the loader. */
class SchemaTest {

    private static final JsonNode JSON = JsonMapper.shared().readTree(Path.of("policy.schema.json"));
    private static final Schema SCHEMA =
            SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_7).getSchema(JSON);
    private static final String PLANS = "plans: {anonymous: unlimited, pro: {hourly: 5/h}}";

    @Test
    void itHasTheLoadersFields() {
        Map.of(
                        "platform",
                        PlatformReader.SECTIONS,
                        "tenant",
                        TenantReader.FIELDS,
                        "key",
                        MemberReader.KEY_FIELDS,
                        "team",
                        MemberReader.TEAM_FIELDS,
                        "limit",
                        LimitReader.FIELDS,
                        "meter",
                        LimitReader.METER_FIELDS,
                        "platform/properties/prices",
                        PricesReader.FIELDS,
                        "platform/properties/prices/properties/models/additionalProperties",
                        PricesReader.MODEL_FIELDS,
                        "platform/properties/prices/properties/models/additionalProperties/properties/long-context",
                        PricesReader.LONG_CONTEXT_FIELDS)
                .forEach((part, fields) -> assertThat(
                                JSON.at("/definitions/" + part + "/properties").propertyNames())
                        .containsExactlyInAnyOrderElementsOf(fields));
    }

    @Test
    void itOffersTheLoadersChoices() {
        assertChoices(
                "limit/properties/algorithm", Stream.of(Algorithm.values()).filter(one -> one != Algorithm.IN_FLIGHT));
        assertChoices("limit/properties/mode", Stream.of(Mode.values()));
        assertChoices("limit/properties/on-store-failure", Stream.of(FailureMode.values()));
        assertChoices("by", Stream.of(By.Kind.values()).filter(kind -> kind != By.Kind.RESOLVER));
        assertChoices("limit/properties/cost", CostReader.MEASURES.stream());
    }

    @Test
    void itTakesEveryExample() throws IOException {
        try (Stream<Path> examples = Files.list(Path.of("examples"))) {
            assertThat(examples)
                    .isNotEmpty()
                    .allSatisfy(example -> assertThat(SCHEMA.validate(
                                    Files.readString(example.resolve("platform.yaml")), InputFormat.YAML))
                            .isEmpty());
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            true  | {version: 1, time-zone: Europe/Berlin, ip: {a: 100 per minute, b: 10r/s, c: unlimited}}
            true  | {priorities: [pro], plans: {anonymous: reject, pro: unlimited}}
            true  | ip: {a: {limit: 500MB/h, burst: 1GB, cost: request-bytes, reserve: 1KB, exempt: [10.0.0.0/8]}}
            true  | ip: {a: {limit: 9/m, cost: {POST: 5, GET: 0}, refund-on: [304, 5xx], block-for: 15m, mode: shadow}}
            true  | ip: {a: {limit: 9/m, algorithm: sliding-window, slots: 6, by: [ip, "header:X-A"], except: [/health]}}
            true  | ip: {a: {limit: 9/s, algorithm: leaky-bucket, queue: 0, by: "ip, query:a", on-store-failure: closed}}
            true  | endpoints: {a: {match: POST /a, in-flight: 2, when: {host: "*.a.test", "body:b": [c, d]}}}
            true  | {prices: {currency: USD, models: {"*": {input: 2.5, output: 0}}}, plans: {anonymous: {a: {limit: 5 USD/d, warn-at: 80%}}}}
            true  | {tenant: 7, plan: pro, billing-day: 31, keys: [], limits: {hourly: {burst: 1_000}}}
            true  | {tenant: a, plan: pro, keys: [{id: ci, sha256: HASH, expires: 2027-03-01}]}
            true  | meters: {a: {}, b: {match: GET /a, by: [tenant, user], cost: tokens, refund-on: 5xx, when: {host: a}}}
            true  | {prices: {currency: USD, models: {"*": {input: 1, output: 1}}}, meters: {a: {cost: price}}}
            true  | {tenant: a, teams: {b: {limits: {hourly: 5/h}}, c: }, keys: [{id: ci, team: b, limits: {hourly: 3}}]}
            true  | plans: {anonymous: reject, pro: {a: {limit: 0/lifetime, by: team}}}
            false | {tenant: a, plan: pro, teams: {b: {hourly: 5/h}}}
            false | meters: {a: 5/month}
            false | meters: {a: {limit: 5/month}}
            false | ip: {a: {limit: 5/s, cost: price}}
            false | version: 2
            false | ipp: {a: 5/s}
            false | ip: {a: 5}
            false | ip: {a: {limt: 5/s}}
            false | ip: {"a b": 5/s}
            false | ip: {a: {limit: 5/s, burst: 0}}
            false | ip: {a: {limit: 5/s, algorithm: bucket}}
            false | ip: {a: {limit: 5/s, by: header}}
            false | ip: {a: {limit: 5/s, match: login}}
            false | ip: {a: {limit: 5/s, refund-on: 600}}
            false | ip: {a: {limit: 5/s, when: {cookie: a}}}
            false | ip: {a: {limit: 5/s, cost: bytes}}
            false | endpoints: {a: {limit: 5/s}}
            false | plans: {anonymous: unlimited, pro: reject}
            false | prices: {currency: USD, models: {a: {input: 1}}}
            false | {tenant: a}
            false | {tenant: a, plan: pro, billing-day: 32}
            false | {tenant: a, plan: pro, keys: [{id: ci, sha256: the-key-itself}]}
            """)
    void itAgreesWithTheLoader(boolean isValid, String written) {
        String text = written.replace("HASH", Digests.ofKey("a key"));
        List<PolicyFile> files = text.contains("tenant:")
                ? List.of(file("platform.yaml", PLANS), file("a.yaml", text))
                : List.of(file("platform.yaml", text));

        assertThat(PolicyLoader.load("test", files).errors().isEmpty())
                .as("the loader")
                .isEqualTo(isValid);
        assertThat(SCHEMA.validate(text, InputFormat.YAML).isEmpty())
                .as("the schema")
                .isEqualTo(isValid);
    }

    private static void assertChoices(String part, Stream<?> choices) {
        JsonNode node = JSON.at("/definitions/" + part);
        assertThat(Stream.of("enum", "examples")
                        .flatMap(name -> node.findValues(name).stream())
                        .flatMap(JsonNode::valueStream)
                        .map(value -> value.asString().split(":", 2)[0]))
                .containsExactlyInAnyOrderElementsOf(
                        choices.map(choice -> choice.toString().split(":", 2)[0])
                                .toList());
    }

    private static PolicyFile file(String name, String text) {
        return new PolicyFile(name, text.getBytes(UTF_8));
    }
}
