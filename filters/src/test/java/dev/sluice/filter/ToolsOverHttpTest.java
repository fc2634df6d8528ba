package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Limits on the tools of the Model Context Protocol, and on fields of large bodies. */
@Tag("slow")
class ToolsOverHttpTest {

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .behindProxy()
            .policy("platform.yaml", """
                    endpoints:
                      research: {when: {tool: deep_*}, by: ip, limit: 2/d}
                      each: {match: /mcp, by: [ip, tool], limit: 3/d}
                      named: {match: /rpc, when: {"body:params.name": deep_research}, by: ip, limit: 1/d}
                      users: {match: /users, by: "body:user.name", limit: 1/d}
                      slot: {match: /slot, when: {tool: save}, in-flight: 1}
                      sizes: {match: /sized, by: [ip, tool], limit: 1MB/d, cost: request-bytes}
                      tokens: {match: /both, by: [ip, model], limit: 100000/d, cost: tokens, hidden: false}
                    """)
            .route("later", "EndpointRateLimit, {name: KeyRateLimit, args: {limit: 1/d, by: 'body:b', order: 5}}")
            .policyRoute()
            .start();

    private static final AtomicInteger addresses = new AtomicInteger();
    private static final String PADDING = "x".repeat(2_000_000);

    private final Client client = gateway.client().from("203.0.113." + addresses.incrementAndGet());

    @BeforeEach
    void echoTheSize() {
        gateway.upstream()
                .answer((request, response) -> response.sendString(request.receive()
                        .aggregate()
                        .asString()
                        .defaultIfEmpty("")
                        .map(body -> "" + body.length())));
    }

    @Test
    void aRefusedCallIsAToolErrorWithItsId() {
        post("/a", call(1, "deep_research"));
        post("/a", call(2, "DEEP_think"));
        Reply refused = post("/a", call("'a\\\"b'", "deep_research"));

        assertThat(refused.status()).isEqualTo(200);
        assertThat(refused.json().get("id").asString()).isEqualTo("a\"b");
        assertThat(refused.json().at("/result/isError").asBoolean()).isTrue();
        assertThat(refused.json().at("/result/content/0/text").asString()).contains("2 requests per day");
        assertThat(post("/a", "{'method':'tools/call','params':{'name':'deep_a'}}")
                        .status())
                .as("a notification")
                .isEqualTo(429);
    }

    @Test
    void otherMessagesAndOtherRequestsAreNotCovered() {
        assertThat(Stream.of(
                        post("/mcp", "{'id':1,'method':'prompts/get','params':{'name':'deep_research'}}"),
                        post("/mcp", "{'id':1,'result':{'method':'tools/call'}}"),
                        post("/mcp", "[" + "{'method':'m'},".repeat(500) + "7]"),
                        client.send("GET /mcp"),
                        client.send("POST /mcp"),
                        client.post("/mcp", "image/png", PADDING),
                        client.post("/mcp", "text/plain", PADDING),
                        client.post("/mcp", "application/x-www-form-urlencoded", PADDING)))
                .allSatisfy(reply ->
                        assertThat(reply).returns(200, Reply::status).returns(null, one -> one.header("RateLimit")));
    }

    @Test
    void aBatchPaysForEachCallOrForNone() {
        assertThat(post("/mcp", "[" + call(1, "save") + "," + call(2, "save") + "," + call(3, "deep_a") + "]")
                        .remaining("research"))
                .isOne();
        Reply refused = post(
                "/mcp", "[" + call(4, "save") + ",{'id':5,'method':'ping'},{'method':'note'}," + call(6, "save") + "]");

        assertThat(refused.json().valueStream().map(answer -> answer.get("id") + " " + answer.has("error")))
                .containsExactly("4 false", "5 true", "6 false");
        assertThat(post("/mcp", call(7, "save")).remaining("each")).isZero();
        assertThat(post("/mcp", call(8, "deep_a")).remaining("each")).isOne();
    }

    @Test
    void aMeasuredCostIsPaidOnceAndNeverByTwoTools() {
        String twice = "[" + call(1, "save") + "," + call(2, "save") + "]";

        assertThat(post("/sized", twice).remaining("sizes")).isEqualTo((1 << 20) - twice.length());
        assertThat(post("/sized", "[" + call(1, "save") + "," + call(2, "load") + "]")
                        .status())
                .isEqualTo(400);
    }

    @Test
    void aBatchThatCanNeverFitIsNotToldToTryAgain() {
        assertThat(post("/slot", "[" + call(1, "save") + "," + call(2, "save") + "]")
                        .body())
                .contains("Waiting will not help");
    }

    @Test
    void aCallThatIsLabelledAsAFormIsRejected() {
        assertThat(client.post(
                                "/a",
                                "application/x-www-form-urlencoded",
                                call(1, "deep_a").replace('\'', '"'))
                        .status())
                .isEqualTo(400);
    }

    @Test
    void theHeadersHaveToAgreeWithTheBody() {
        String body = call(9, "deep_é").replace('\'', '"');
        Reply lie = client.with("Mcp-Method: tools/call", "Mcp-Name: save").post("/a", "application/json", body);

        assertThat(lie.status()).isEqualTo(400);
        assertThat(lie.json().at("/error/code").asInt()).isEqualTo(-32020);
        assertThat(client.with("Mcp-Method: tools/list")
                        .post("/a", "application/json", body)
                        .status())
                .isEqualTo(400);
        assertThat(client.with("Mcp-Name: =?base64?ZGVlcF/DqQ==?=")
                        .post("/a", "application/json", body)
                        .remaining("research"))
                .isOne();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{'method':'tools/call','params':{'name':'save','name':'deep_a'}}",
                "{'method':'tools/call','params':{'name':'save'},'PARAMS':{'name':'deep_a'}}",
                "{'method':'ping','method':'tools/call','params':{'name':'deep_a'}}",
                "{'method':'tools/call','params':{'name':['deep_a']}}",
                "{'a':1/*,'b':[*/,'method':'tools/call','params':{'name':'deep_a'},'c':1/*,1]*/}",
                "{'method':'ping','a':1]",
                "{'method':'ping'}{'method':'tools/call','params':{'name':'deep_a'}}"
            })
    void aCallThatServersReadInDifferentWaysIsRejected(String body) {
        assertThat(post("/a", body).status()).isEqualTo(400);
    }

    @Test
    void aLargeBodySpendsOnlyTheLimitsThatItMeets() {
        String save = "{'params':{'arguments':{'name':'deep_research','text':'" + PADDING + "'},'name':'save'}}";

        assertThat(post("/rpc", save))
                .returns("" + save.length(), Reply::body)
                .returns(null, reply -> reply.header("RateLimit"));
        assertThat(post("/rpc", save.replace("'save'", "'deep_research'")).remaining("named"))
                .isZero();
    }

    @Test
    void aValueHasOneCounterHoweverItIsEscapedOrPadded() {
        assertThat(post("/users", "{'user':{'name':'a\uD83D\uDE00\\n'}}").status())
                .isEqualTo(200);
        assertThat(post("/users", "\uFEFF{'pad':'" + PADDING + "','user':{'n\\u0061me':'A\\ud83d\\ude00\\u000a'}}")
                        .status())
                .isEqualTo(429);
    }

    @Test
    void aBodyCanBeReadForToolsAndThenForAModelOrALaterLimit() {
        String body = "{'model':'m','b':'one','pad':'" + "x".repeat(100_000) + "'}";

        assertThat(post("/both", body).body()).isEqualTo("" + body.length());
        assertThat(post("/later/", body).body()).isEqualTo("" + body.length());
        assertThat(post("/later/", body).status()).isEqualTo(429);
    }

    private static String call(Object id, String tool) {
        return "{'jsonrpc':'2.0','id':" + id + ",'method':'tools/call','params':{'arguments':{'name':'other'},'name':'"
                + tool + "'}}";
    }

    private Reply post(String path, String json) {
        return client.post(path, "application/json", json.replace('\'', '"'));
    }
}
