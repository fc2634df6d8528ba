package dev.sluice.internal.metering;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.metering.JsonScanner.Token;
import dev.sluice.internal.policy.TokenUsage;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * Reads a response a byte at a time, in constant memory. It is a series of events: server-sent ones, lines of JSON, the
 * objects of one array, or a single object.
 */
public final class ResponseScanner {

    private static final String DATA = "data:";

    /** Where a model's output stands. The events that repeat what has been streamed have it elsewhere. */
    private static final Set<String> OUTPUT = Stream.of(
                    Stream.of("choices.delta.", "choices.message.", "message.")
                            .flatMap(at -> Stream.of(
                                            "content",
                                            "reasoning",
                                            "reasoning_content",
                                            "thinking",
                                            "refusal",
                                            "tool_calls.function.arguments",
                                            "function_call.arguments")
                                    .map(field -> at + field)),
                    Stream.of("choices.text", "delta", "output.content.text", "output.arguments"),
                    Stream.of("delta.text", "delta.thinking", "delta.partial_json", "content.text", "content.thinking"),
                    Stream.of("candidates.content.parts.text", "response", "thinking"))
            .flatMap(paths -> paths.map(JsonScanner::normalised))
            .collect(Collectors.toUnmodifiableSet());

    /** How the events are told apart. */
    enum Framing {
        NOT_KNOWN_YET,
        SERVER_SENT_EVENTS,
        JSON_LINES,
        JSON_ARRAY,
        NOT_JSON
    }

    private final JsonScanner json = new JsonScanner(this::found);
    private final ReportedUsage reported = new ReportedUsage();
    private final Map<String, String> wanted = new HashMap<>();
    private final Map<String, Long> numbers = new HashMap<>();
    private Framing framing = Framing.NOT_KNOWN_YET;
    private long reportedOutput;
    private long outputSinceTheReport;
    private boolean hasError;
    private volatile boolean awaitsUsage;
    private boolean isGemini;
    private boolean namesItsEvents;
    private long events;

    // The line of a server-sent event: how much of it has come, and whether that starts with "data:".
    private int column;
    private boolean isData = true;

    // The event that is being read, or has just ended.
    private boolean hasEnded = true;
    private long outputBytes;
    private boolean hasUsage;
    private boolean hasChoices;
    private boolean hasAChoice;

    /** Has it look for a number at this path too. */
    public void want(String path) {
        wanted.put(JsonScanner.normalised(path), path);
    }

    /** Takes a byte. True if it ends an event. */
    boolean accept(byte next) {
        if (framing == Framing.NOT_KNOWN_YET && next > ' ') {
            framing = switch (next) {
                case '{' -> Framing.JSON_LINES;
                case '[' -> Framing.JSON_ARRAY;
                case 'd', 'e', 'i', 'r', ':' -> Framing.SERVER_SENT_EVENTS;
                default -> Framing.NOT_JSON;
            };
        }
        if (startsAnEvent(next)) {
            hasEnded = hasUsage = hasChoices = hasAChoice = false;
            outputBytes = 0;
        }
        boolean hadEnded = hasEnded;
        switch (framing) {
            case SERVER_SENT_EVENTS -> continueLine(next);
            case JSON_LINES, JSON_ARRAY -> json.accept(next);
            case NOT_KNOWN_YET, NOT_JSON -> {}
        }
        return hasEnded && !hadEnded;
    }

    /** Whether this byte would be the first of another event. */
    boolean startsAnEvent(byte next) {
        return hasEnded && next > ' ' && next != ']';
    }

    /** Whether the latest event had output. */
    boolean hadOutput() {
        return outputBytes > 0;
    }

    /** Whether the event so far may turn out to be the one that a chat stream sends only for its usage. */
    boolean mayBeOnlyUsage() {
        return framing == Framing.SERVER_SENT_EVENTS && !hasEnded && !hasAChoice;
    }

    /** Whether the latest event was that one. */
    boolean wasOnlyUsage() {
        return framing == Framing.SERVER_SENT_EVENTS && hasUsage && hasChoices && !hasAChoice;
    }

    /** Whether the upstream has reported all that it sent. */
    public boolean isExact() {
        return !reported.isEmpty() && outputSinceTheReport == 0;
    }

    /** Whether it has had neither usage nor output. */
    public boolean tellsNothing() {
        return reported.isEmpty() && outputSinceTheReport + unfinishedOutput() == 0;
    }

    /** Whether a chat completion has finished, and its usage has not come yet. */
    public boolean awaitsUsage() {
        return awaitsUsage;
    }

    public boolean hasError() {
        return hasError;
    }

    /** What was reported, with estimates of the input if that was not, and of the output since. */
    public TokenUsage tokens(long estimatedInput) {
        TokenUsage known = reported.tokens(estimatedInput);
        return new TokenUsage(
                known.input(),
                known.cachedInput(),
                known.cacheWrite(),
                known.output() + outputSinceTheReport + unfinishedOutput());
    }

    public Map<String, Long> numbers() {
        return Map.copyOf(numbers);
    }

    /** The last bytes of a stream that is ended between two events, with the error that its vendor's SDK looks for. */
    byte[] errorEvent(String code, String message) {
        ObjectNode event = JsonMapper.shared().createObjectNode();
        if (namesItsEvents) {
            event.put("type", "error")
                    .put("code", code)
                    .put("message", message)
                    .putNull("param")
                    .put("sequence_number", events);
        }
        if (isGemini) {
            event.putObject("error").put("code", 429).put("message", message).put("status", "RESOURCE_EXHAUSTED");
        } else if (framing == Framing.JSON_LINES) {
            event.put("error", message);
        } else {
            event.putObject("error").put("message", message).put("type", code).put("code", code);
        }
        String text = switch (framing) {
            case SERVER_SENT_EVENTS -> (namesItsEvents ? "event: error\n" : "") + "data: " + event + "\n\n";
            case JSON_ARRAY -> "," + event + "]";
            case JSON_LINES, NOT_KNOWN_YET, NOT_JSON -> event + "\n";
        };
        return text.getBytes(UTF_8);
    }

    private long unfinishedOutput() {
        return hasEnded || hasUsage ? 0 : outputBytes / PromptScanner.BYTES_PER_TOKEN;
    }

    private void continueLine(byte next) {
        if (next == '\n') {
            if (column == 0 && !hasEnded) {
                json.reset();
                endEvent();
            }
            column = 0;
            isData = true;
        } else if (column >= DATA.length()) {
            if (isData) {
                json.accept(next);
            }
        } else if (next != '\r') {
            namesItsEvents |= column == 0 && next == 'e';
            isData &= next == DATA.charAt(column++);
        }
    }

    private void found(Token token) {
        String path = json.path();
        switch (token) {
            case STRING -> {
                awaitsUsage |= path.equals("choices.finishreason");
                outputBytes += OUTPUT.contains(path) ? json.length() : 0;
                hasError |= path.equals("error")
                        || (path.equals("type") && json.text().equals("error"));
                noteNumber(path);
            }
            case LITERAL -> {
                hasUsage |= reported.note(json);
                noteNumber(path);
            }
            case OBJECT_START -> {
                hasAChoice |= path.equals("choices");
                hasError |= path.equals("error") || path.equals("response.error");
                isGemini |= path.equals("candidates");
            }
            case ARRAY_START -> hasChoices |= path.equals("choices");
            case END -> {
                if (framing != Framing.SERVER_SENT_EVENTS && json.depth() == (framing == Framing.JSON_ARRAY ? 1 : 0)) {
                    endEvent();
                }
            }
        }
    }

    /** The answers to a batch of queries add up, and the events of a stream do not. */
    private void noteNumber(String path) {
        String name = wanted.get(path);
        if (name != null && json.count() >= 0) {
            numbers.merge(
                    name,
                    json.count(),
                    (before, next) -> framing == Framing.JSON_ARRAY ? Math.min(before + next, Rate.MAX_COUNT) : next);
        }
    }

    /** An event with output has at least one token. A report covers that output, unless it tells of the input alone. */
    private void endEvent() {
        hasEnded = true;
        events++;
        awaitsUsage &= !hasUsage;
        long output = hasUsage ? reported.tokens(0).output() : 0;
        if (output > 0 && (output != reportedOutput || outputBytes == 0)) {
            reportedOutput = output;
            outputSinceTheReport = 0;
        } else if (outputBytes > 0) {
            outputSinceTheReport += Math.max(1, outputBytes / PromptScanner.BYTES_PER_TOKEN);
        }
    }
}
