package dev.sluice.testing;

import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.policy.UsageKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import tools.jackson.databind.json.JsonMapper;

/** The model APIs, and how each writes a response. In the templates, {@code '} stands for a quote. */
public enum ModelApi {
    CHAT("/v1/chat/completions"),
    /** A server like vLLM, with running totals on every chunk. */
    CHAT_WITH_TOTALS("/totals/chat/completions"),
    RESPONSES("/v1/responses"),
    EMBEDDINGS("/v1/embeddings"),
    ANTHROPIC("/v1/messages"),
    GEMINI("/v1beta/models/m:streamGenerateContent?alt=sse"),
    GEMINI_ARRAY("/v1beta/models/m:streamGenerateContent"),
    OLLAMA("/api/chat");

    private final String path;

    ModelApi(String path) {
        this.path = path;
    }

    public String path() {
        return path;
    }

    public String streamType() {
        return switch (this) {
            case OLLAMA -> "application/x-ndjson";
            case GEMINI_ARRAY, EMBEDDINGS -> "application/json";
            default -> "text/event-stream; charset=utf-8";
        };
    }

    /** The part of some usage that this API has figures for. */
    public TokenUsage reportable(TokenUsage usage) {
        return switch (this) {
            case EMBEDDINGS -> TokenUsage.of(usage.input(), 0);
            case OLLAMA -> TokenUsage.of(usage.input(), usage.output());
            case GEMINI, GEMINI_ARRAY -> usageOf(usage.input(), usage.count(UsageKind.CACHED_INPUT), 0, usage.output());
            default -> usage;
        };
    }

    public String whole(String text, TokenUsage used) {
        return switch (this) {
            case CHAT, CHAT_WITH_TOTALS ->
                json(
                        "{'id':'c','object':'chat.completion','choices':[{'index':0,'message':{'role':'assistant','content':%s},'finish_reason':'stop'}],%s}",
                        quoted(text), usage(used));
            case RESPONSES -> response(text, usage(used));
            case EMBEDDINGS ->
                json(
                        "{'object':'list','data':[{'object':'embedding','index':0,'embedding':[%s1e-3]}],%s}",
                        "-0.25,".repeat(text.length()), usage(used));
            case ANTHROPIC ->
                json(
                        "{'id':'m','type':'message','role':'assistant','content':[{'type':'text','text':%s}],%s}",
                        quoted(text), usage(used));
            case GEMINI, GEMINI_ARRAY ->
                json(
                        "{'candidates':[{'content':{'parts':[{'text':%s}],'role':'model'}}],%s}",
                        quoted(text), usage(used));
            case OLLAMA ->
                json(
                        "{'model':'m','message':{'role':'assistant','content':%s},'done':true,%s}",
                        quoted(text), usage(used));
        };
    }

    /** The events of a stream, one for each word. Only a chat stream can go without its usage. */
    public List<String> stream(List<String> words, TokenUsage used, boolean withUsage) {
        if (this == EMBEDDINGS) {
            return List.of(whole(String.join("", words), used));
        }
        List<String> events = new ArrayList<>(opening(used));
        for (int i = 0; i < words.size(); i++) {
            events.add(event(words.get(i), withOutput(used, used.output() * (i + 1) / (words.size() + 1)), withUsage));
        }
        events.addAll(closing(String.join("", words), used, withUsage));
        if (this == GEMINI_ARRAY) {
            events.set(0, "[" + events.get(0).substring(1));
        }
        return events;
    }

    private List<String> opening(TokenUsage used) {
        return switch (this) {
            case CHAT ->
                List.of(data(json("{'id':'c','choices':[{'index':0,'delta':{'role':'assistant','content':''}}]}")));
            case RESPONSES ->
                List.of(named("response.created", json("'response':{'id':'r','output':[],'error':null,'usage':null}")));
            case ANTHROPIC ->
                List.of(
                        named(
                                "message_start",
                                json(
                                        "'message':{'id':'m','type':'message','role':'assistant','content':[],%s}",
                                        usage(withOutput(used, 1)))),
                        named("content_block_start", json("'index':0,'content_block':{'type':'text','text':''}")),
                        ": still there\n\n");
            default -> List.of();
        };
    }

    private String event(String word, TokenUsage soFar, boolean withUsage) {
        return switch (this) {
            case CHAT, CHAT_WITH_TOTALS ->
                data(json(
                        "{'id':'c','choices':[{'index':0,'delta':{'content':%s}}]%s}",
                        quoted(word), !withUsage ? "" : this == CHAT ? json(",'usage':null") : "," + usage(soFar)));
            case RESPONSES ->
                named(
                        "response.output_text.delta",
                        json("'output_index':0,'content_index':0,'delta':%s", quoted(word)));
            case ANTHROPIC ->
                named("content_block_delta", json("'index':0,'delta':{'type':'text_delta','text':%s}", quoted(word)));
            case GEMINI, EMBEDDINGS -> "data: " + whole(word, soFar) + "\r\n\r\n";
            case GEMINI_ARRAY -> ",\r\n" + whole(word, soFar);
            case OLLAMA ->
                json("{'model':'m','message':{'role':'assistant','content':%s},'done':false}\n", quoted(word));
        };
    }

    private List<String> closing(String text, TokenUsage used, boolean withUsage) {
        return switch (this) {
            case CHAT, CHAT_WITH_TOTALS ->
                Stream.of(
                                json("{'id':'c','choices':[{'index':0,'delta':{},'finish_reason':'stop'}]}"),
                                withUsage ? json("{'id':'c','choices':[],%s}", usage(used)) : null,
                                "[DONE]")
                        .filter(Objects::nonNull)
                        .map(ModelApi::data)
                        .toList();
            case RESPONSES ->
                List.of(
                        named(
                                "response.output_text.done",
                                json("'output_index':0,'content_index':0,'text':%s", quoted(text))),
                        named("response.completed", json("'response':%s", response(text, usage(used)))));
            case ANTHROPIC ->
                List.of(
                        named("content_block_stop", json("'index':0")),
                        named(
                                "message_delta",
                                json(
                                        "'delta':{'stop_reason':'end_turn'},'usage':{'input_tokens':null,'output_tokens':%s}",
                                        used.output())),
                        named("message_stop", json("'index':0")));
            case GEMINI, EMBEDDINGS -> List.of(event("", used, true));
            case GEMINI_ARRAY -> List.of(event("", used, true), "\n]");
            case OLLAMA -> List.of(whole("", used) + "\n");
        };
    }

    private String usage(TokenUsage used) {
        long total = used.input() + used.output();
        long thoughts = used.output() / 3;
        return switch (this) {
            case CHAT, CHAT_WITH_TOTALS ->
                json(
                        "'usage':{'prompt_tokens':%s,'completion_tokens':%s,'total_tokens':%s,'prompt_tokens_details':{'cached_tokens':%s,'cache_write_tokens':%s},'completion_tokens_details':{'reasoning_tokens':%s}}",
                        used.input(),
                        used.output(),
                        total,
                        used.count(UsageKind.CACHED_INPUT),
                        used.count(UsageKind.CACHE_WRITE),
                        thoughts);
            case RESPONSES ->
                json(
                        "'usage':{'input_tokens':%s,'input_tokens_details':{'cached_tokens':%s,'cache_write_tokens':%s},'output_tokens':%s,'total_tokens':%s}",
                        used.input(),
                        used.count(UsageKind.CACHED_INPUT),
                        used.count(UsageKind.CACHE_WRITE),
                        used.output(),
                        total);
            case EMBEDDINGS -> json("'usage':{'prompt_tokens':%s,'total_tokens':%s}", used.input(), used.input());
            case ANTHROPIC ->
                json(
                        "'usage':{'input_tokens':%s,'cache_creation_input_tokens':%s,'cache_read_input_tokens':%s,'output_tokens':%s}",
                        used.passes().get(0).withoutParts(UsageKind.INPUT),
                        used.count(UsageKind.CACHE_WRITE),
                        used.count(UsageKind.CACHED_INPUT),
                        used.output());
            case GEMINI, GEMINI_ARRAY ->
                json(
                        "'usageMetadata': {\n'promptTokenCount': %s, 'cachedContentTokenCount': %s, 'candidatesTokenCount': %s, 'thoughtsTokenCount': %s, 'totalTokenCount': %s}"
                                .replace("\n", this == GEMINI ? "" : "\n\n"),
                        used.input(),
                        used.count(UsageKind.CACHED_INPUT),
                        used.output() - thoughts,
                        thoughts,
                        total);
            case OLLAMA ->
                json("'prompt_eval_count':%s,'eval_count':%s,'eval_duration':4799921000", used.input(), used.output());
        };
    }

    private static String response(String text, String usage) {
        return json(
                "{'id':'r','object':'response','error':null,'output':[{'type':'message','content':[{'type':'output_text','text':%s}]}],%s}",
                quoted(text), usage);
    }

    private static TokenUsage withOutput(TokenUsage used, long output) {
        return usageOf(used.input(), used.count(UsageKind.CACHED_INPUT), used.count(UsageKind.CACHE_WRITE), output);
    }

    private static String named(String type, String fields) {
        return "event: " + type + "\n" + data(json("{'type':'%s',%s}", type, fields));
    }

    private static String data(String json) {
        return "data: " + json + "\n\n";
    }

    private static String quoted(String text) {
        return JsonMapper.shared().writeValueAsString(text);
    }

    @SuppressWarnings("AnnotateFormatMethod")
    public static String json(String template, Object... values) {
        return template.replace('\'', '"').formatted(values);
    }

    public static TokenUsage usageOf(long input, long cached, long written, long output) {
        return TokenUsage.of(Map.of(
                UsageKind.INPUT,
                input,
                UsageKind.CACHED_INPUT,
                cached,
                UsageKind.CACHE_WRITE,
                written,
                UsageKind.OUTPUT,
                output));
    }
}
