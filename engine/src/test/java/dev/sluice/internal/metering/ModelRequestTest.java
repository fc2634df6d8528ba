package dev.sluice.internal.metering;

import static dev.sluice.testing.ModelApi.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.RequestPath;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ModelRequestTest {

    private static final String CHAT = "/v1/chat/completions";

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            /v1/chat/completions                     | {'model':'Big-1 ','max_tokens':50}                           | big-1 | 50
            /v1/chat/completions                     | {'mod\\u0065l':'b\\u0069g','max_completion_tokens':50,'n':3} | big   | 150
            /v1/chat/completions                     | {'MODEL':'big','max_tokens':null}                            | big   | -1
            /v1/chat/completions                     | {'tools':[{'model':'big','max_tokens':5}],'model':'small'}   | small | -1
            /v1/chat/completions                     | {'model':'big','max_tokens':1,'max_tokens':900}              | big   | 900
            /v1/responses                            | {'model':'big','max_output_tokens':7}                        | big   | 7
            /v1/embeddings                           | {'model':'small','input':'x'}                                | small | 0
            /v1beta/models/big-2:generateContent     | {'generationConfig':{'maxOutputTokens':8,'candidateCount':2}} | big-2 | 16
            /v1beta/models/%62ig:generateContent     | {'model':'models/big','generation_config':{'max_output_tokens':8}} | big | 8
            /api/chat                                | {'model':'llama3:8b','options':{'num_predict':-1}}           | llama3:8b | -1
            /model/arn%3Aaws%3Aprofile%2FBig-1/converse | {'inferenceConfig':{'maxTokens':9}}                       | arn:aws:profile/big-1 | 9
            /openai/deployments/big/chat/completions | {'model':'small','max_tokens':9}                             | big   | 9
            /v1/publishers/anthropic/models/big@1:streamRawPredict | {'max_tokens':9}                               | big@1 | 9
            /v1/chat/completions                     | {'options':{'num_predict':1}}                                |       | -1
            /ask                                     | {'options':{'num_predict':1}}                                |       | 1
            /v1/completions                          | {'prompt':['a','b',[1,2]],'n':200,'max_tokens':10}           |       | 6000
            /v1/completions                          | {'prompt':[1,2],'max_tokens':100000000000000000}             |       | 1000000000000
            /v1/models/big@2:rawPredict              | {'model':'big'}                                              | big@2 | -1
            /v1/cachedContents                       | {'model':'projects/p/locations/l/publishers/g/models/big'}   | big   | 0
            /v1/responses/r/cancel                   | ``                                                           |       | 0
            """)
    void theModelAndTheCapAreFoundWhereEachApiHasThem(String path, String body, String model, long cap) {
        ModelCall call = read(path, json(body)).orThrow();

        assertThat(call.model()).isEqualTo(model);
        assertThat(call.outputCap()).isEqualTo(cap);
        assertThat(call.inDoubt()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{'type':'image_url','image_url':{'url':'data:image/png;base64,%s'}}",
                "{'type':'input_image','image_url':'data:image/png;base64,%s'}",
                "{'type':'input_audio','input_audio':{'data':'%s'}}",
                "{'type':'image','source':{'type':'base64','data':'%s'}}",
                "{'inlineData':{'data':'%s'}}",
                "{'type':'image_generation_call','result':'%s'}",
                "{'images':['%s']}"
            })
    void inlineMediaAreNotText(String part) {
        String media = json(part, "iVBORw0KGgo+/AAA".repeat(1000));

        assertThat(read(CHAT, json("{'messages':[{'content':[%s,{'text':'%s'}]}]}", media, "four".repeat(500)))
                        .orThrow()
                        .inputTokens())
                .isBetween(500L, 510L);
    }

    @Test
    void textIsTextUnderAnyName() {
        assertThat(read(CHAT, json("{'source':{'type':'text','data':'%s'}}", "one two ".repeat(500)))
                        .orThrow()
                        .inputTokens())
                .isEqualTo(1001);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{'model':'small'",
                "{'model':'small'}{'model':'big'}",
                "{model:'big'}",
                "{'model':'small' /* */ 'x'}"
            })
    void theModelOfWhatServersMayReadDifferentlyIsInDoubt(String body) {
        assertThat(read(CHAT, json(body)).orThrow())
                .extracting(ModelCall::model, ModelCall::inDoubt)
                .containsExactly(null, true);
    }

    @Test
    void theModelOfJsonInUtf16IsInDoubt() {
        assertThat(ModelRequest.read(
                                new RequestPath(CHAT),
                                List.of(json("{'model':'big'}").getBytes(StandardCharsets.UTF_16)),
                                true)
                        .orThrow()
                        .inDoubt())
                .isTrue();
    }

    @Test
    void twoModelsAreRefused() {
        assertThatThrownBy(
                        read("/openai/deployments/small/../../../v1/chat/completions", json("{'model':'big'}"))
                                ::orThrow)
                .hasMessageContaining("two different models");
        assertThatThrownBy(read(CHAT, json("{'model':'small','Model':'big'}"))::orThrow)
                .hasMessageContaining("two different models");
        assertThatThrownBy(read("/v1/models/big:generateContent", json("{'model':'small'}"))::orThrow)
                .hasMessageContaining("two different models");
    }

    @Test
    void anUploadNamesItsModelInAFieldOfTheForm() {
        String form =
                "--b\nContent-Disposition: form-data; name='file'; filename='a.wav'\n\n%s\n--b\nContent-Disposition: form-data; name='model'; x=y\n\nWhisper-1\n--b--\n";

        assertThat(read("/v1/audio/transcriptions", json(form.replace("\n", "\r\n"), "x".repeat(9000)))
                        .orThrow())
                .isEqualTo(new ModelCall("whisper-1", false, 0, ModelCall.NO_CAP, false));
    }

    @ParameterizedTest
    @CsvSource({
        "/v1/messages/count_tokens, true",
        "/v1/models/m:countTokens, true",
        "/v1/messages;/count_tokens, false",
        "/upload/v1beta/files, true",
        "/v1/messages, false",
        "/v1/conversations, true",
        "/v1/uploads, true",
        "/v1/uploads/u/parts, true",
        "/v1/vector_stores, true",
        "/v1/vector_stores/v/chat/completions, false",
        "/v1/agents/completions, false",
        "/v1/agents/run, false",
        "/v1/batches/b/cancel, true",
        "/v1/publishers/anthropic/models/count-tokens:rawPredict, true",
        "/my/app/threads/t/messages, false"
    })
    void anEndpointThatUsesNoTokensIsFreeInItsPlainSpelling(String path, boolean isFree) {
        assertThat(read(path, "{}").orThrow().isFree()).isEqualTo(isFree);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'stream':true}                                           | {'stream_options':{'include_usage':true},'stream':true}
            {'stream':true,'stream_options':null}                     | {'stream':true,'stream_options':{'include_usage':true}}
            {'stream_options':{ },'stream':true}                      | {'stream_options':{'include_usage':true },'stream':true}
            {'stream':true,'stream_options':{'other':1}}              | {'stream':true,'stream_options':{'include_usage':true,'other':1}}
            {'stream':true,'stream_options':{'include_usage':false }} | {'stream':true,'stream_options':{'include_usage':true }}
            {'stream':true,'stream_options':{'include_usage':true},'stream_options':{}} | {'stream':true,'stream_options':{'include_usage':true},'stream_options':{'include_usage':true}}
            {'stream':true,'stream_options':{'include_usage':true}}   |
            {'stream':true,'stream':false}                            |
            {'stream':false}                                          |
            {'tools':[{'stream':true}]}                               |
            """)
    void aChatStreamIsMadeToReportItsUsage(String body, String expected) {
        Random random = new Random(5);
        for (int run = 0; run < 30; run++) {
            List<byte[]> parts = MeteredBodyTest.cut(json(body), random);
            List<BodyEdit> edits =
                    ModelRequest.read(new RequestPath(CHAT), parts, true).edits();
            AtomicLong offset = new AtomicLong();

            byte[] edited = joined(parts.stream()
                    .map(part -> BodyEdit.apply(edits, part, offset.getAndAdd(part.length)))
                    .toList());

            assertThat(new String(edited, UTF_8)).isEqualTo(json(expected == null ? body : expected));
            assertThat(edits.stream().mapToLong(BodyEdit::growth).sum()).isEqualTo(edited.length - body.length());
        }
    }

    @Test
    void aConversationWithInputsIsMistralsCall() {
        assertThat(read("/v1/conversations", json("{'model':'big','inputs':[]}"))
                        .orThrow()
                        .isFree())
                .isFalse();
        assertThat(read("/v1/conversations", json("{'inputs' /* */ :[]}"))
                        .orThrow()
                        .isFree())
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            /v1/responses                     | {'model':'m','background':true}  | "background: true" | false
            /v1/responses                     | {'model':'m','Background':'1'}   | "Background: true" | false
            /ask                              | {'model':'m','background':true}  | "background: true" | false
            /v1/responses                     | {'model':'m' /* */ 'x'}          | not plain JSON     | true
            /v1beta/interactions              | {'agent':'a','background':true}  | "background: true" | true
            /v1/batches                       | {'model':'decoy'}                | /v1/batches        | true
            /v1/messages/%62atches/           | {}                               | /v1/messages/batches | true
            /v1beta/models/m:batchGenerateContent | {}                           | A batch job        | true
            /v1/threads/t/runs                | {}                               | /v1/threads/t/runs | true
            /v1/realtime/client_secrets       | {}                               | A realtime session | true
            /v1/audio/speech                  | {'model':'m'}                    | /v1/audio/speech   | false
            """)
    void aCallThatNoResponseWillAccountForSaysWhy(String path, String body, String reason, boolean hidesItsModel) {
        ModelCall call = read(path, json(body)).orThrow();

        assertThat(call.unmetered()).hasMessageContaining(reason);
        assertThat(call.inDoubt()).isEqualTo(hidesItsModel);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            /v1/responses           | {'background':false}
            /v1/responses           | {'metadata':{'background':true}}
            /v1/images/generations  | {'background':'transparent'}
            /v1/chat/completions    | {'response_format':'text'}
            """)
    void otherCallsCanBeMetered(String path, String body) {
        assertThat(read(path, json(body)).orThrow().unmetered()).isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", " ", "\t"})
    void aFormsHeaderMayHaveAnySpaceAfterItsColon(String space) {
        String form = "--b\r\nContent-Disposition:" + space + "form-data; name=model\r\n\r\nbig\r\n--b--\r\n";

        assertThat(read("/v1/audio/transcriptions", form).orThrow().model()).isEqualTo("big");
    }

    @Test
    void aFormWithoutAModelIsInDoubtOnlyWhereAModelRuns() {
        assertThat(Stream.of("/v1/audio/transcriptions", "/v1/files", "/login"))
                .map(path -> read(path, "model=big").orThrow().inDoubt())
                .containsExactly(true, false, false);
    }

    @Test
    void aSecondModelIsFound() {
        assertThat(read("/api/copy", json("{'source':'big','destination':'small'}"))
                        .orThrow()
                        .models())
                .containsExactly("big");
        assertThat(read(
                                "/v1/messages",
                                json("{'model':'small','tools':[{'model':'Big'}],'fallbacks':[{'model':'other'}]}"))
                        .orThrow()
                        .models())
                .containsExactly("small", "big", "other");
        assertThat(read("/v1/messages", json("{'model':'small','fallbacks':'default'}"))
                        .orThrow()
                        .inDoubt())
                .isTrue();
        assertThat(read("/v1/responses", json("{'prompt':{'id':'stored'}}"))
                        .orThrow()
                        .inDoubt())
                .isTrue();
    }

    @Test
    void otherApisAreNotSentAnOptionThatTheyWouldRefuse() {
        assertThat(Stream.of("/v1/messages", "/v1/responses", "/api/chat"))
                .allMatch(path -> read(path, json("{'stream':true}")).edits().isEmpty());
    }

    private static ModelRequest read(String path, String body) {
        return ModelRequest.read(new RequestPath(path), MeteredBodyTest.cut(body, new Random(body.length())), true);
    }

    static byte[] joined(List<byte[]> parts) {
        ByteArrayOutputStream whole = new ByteArrayOutputStream();
        parts.forEach(whole::writeBytes);
        return whole.toByteArray();
    }
}
