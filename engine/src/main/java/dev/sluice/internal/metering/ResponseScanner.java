package dev.sluice.internal.metering;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.metering.JsonScanner.Token;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.policy.UsageKind;
import dev.sluice.internal.request.RequestPath;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/** Reads a response a byte at a time, in constant memory: its usage, the size of its output, and where its events end. */
public final class ResponseScanner {

    /** The first API that has its output at each path. */
    private static final Map<String, Api> BY_TEXT = Apis.ALL.stream()
            .flatMap(api -> api.text().stream().map(path -> Map.entry(JsonScanner.normalised(path), api)))
            .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue, (first, later) -> first));

    private static final Set<String> FINISH = Apis.pathsOf(Apis.ALL, Api::finish);

    private final JsonScanner json = new JsonScanner(this::found);
    private final ResponseValues values = new ResponseValues();
    private final Map<String, String> wanted = new HashMap<>();
    private final Map<String, Long> numbers = new HashMap<>();
    private @Nullable Framing framing;

    /** The API of the call's path, and the one whose output the response has. */
    private @Nullable Api own;

    private @Nullable Api speaking;
    private boolean restIsOutput;
    private UsageFormat.Report report = UsageFormat.Report.NONE;
    private @Nullable UsageFormat format;
    private int chosenAt;
    private long reportedAt;
    private long reportedOutput;
    private long outputSinceTheReport;
    private boolean hasError;
    private volatile boolean awaitsUsage;
    private long events;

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

    /** Takes the path of the call, and the headers of its response. */
    public void begin(RequestPath path, Function<String, List<String>> headers) {
        own = Apis.at(path).stream().findFirst().orElse(null);
        restIsOutput = own != null
                && own.restIsOutputAt().stream()
                        .anyMatch(suffix -> suffix.fits(Apis.spellingsOf(path).get(0)));
        values.note(headers);
    }

    /** Takes a byte. True if it ends an event. */
    boolean accept(byte next) {
        if (framing == null) {
            framing = Framing.startingWith(next, json);
        }
        if (startsAnEvent(next)) {
            hasEnded = hasChoices = hasAChoice = false;
            hasUsage = events == 0 && values.hasFigures();
            outputBytes = 0;
        }
        boolean ends = framing != null && framing.accept(next) && !hasEnded;
        if (ends) {
            endEvent();
        }
        return ends;
    }

    /** Whether this byte would be the first of another event. */
    boolean startsAnEvent(byte next) {
        return hasEnded && requireNonNullElse(framing, Framing.NONE).startsAnEvent(next);
    }

    boolean isBetweenEvents() {
        return hasEnded;
    }

    /** Whether the latest event had output. */
    boolean hadOutput() {
        return outputBytes > 0;
    }

    /** Whether the event so far may turn out to be the one that a chat stream sends only for its usage. */
    boolean mayBeOnlyUsage() {
        return framing instanceof Framing.ServerSentEvents && !hasEnded && !hasAChoice;
    }

    /** Whether the latest event was that one. */
    boolean wasOnlyUsage() {
        return framing instanceof Framing.ServerSentEvents && hasUsage && hasChoices && !hasAChoice;
    }

    /** Whether the upstream has reported all that it was sent and that it sent, in figures that add up. */
    public boolean isExact() {
        return hasInput() && outputSinceTheReport + unfinishedOutput() == 0 && doubts().isEmpty();
    }

    /** The names of the figures that could not be explained. */
    public List<String> doubts() {
        return report().doubts();
    }

    /** Whether it has had neither usage nor output. */
    public boolean tellsNothing() {
        return report().usage().equals(TokenUsage.NONE) && outputSinceTheReport + unfinishedOutput() == 0;
    }

    /** Whether an answer has finished, and its usage has not come yet. */
    public boolean awaitsUsage() {
        return awaitsUsage;
    }

    public boolean hasError() {
        return hasError;
    }

    /** What was reported, with estimates of the input if that was not, and of the output since. */
    public TokenUsage tokens(long estimatedInput) {
        TokenUsage known = report().usage();
        return known.plus(UsageKind.INPUT, hasInput() ? 0 : estimatedInput)
                .plus(UsageKind.OUTPUT, outputSinceTheReport + unfinishedOutput());
    }

    public Map<String, Long> numbers() {
        return Map.copyOf(numbers);
    }

    /** The last bytes of a stream that is ended between two events, with the error that its vendor's SDK looks for. */
    byte[] errorEvent(String code, String message) {
        Api api = requireNonNull(speaking);
        String error = JsonMapper.shared()
                .writeValueAsString(api.error())
                .replace("{code}", code)
                .replace("\"{events}\"", Long.toString(events))
                .replace("\"{message}\"", JsonMapper.shared().writeValueAsString(message));
        return requireNonNull(framing).error(api.errorEvent(), error, message);
    }

    /** Whether the input was reported, or is not billed, as when a search alone is. */
    private boolean hasInput() {
        TokenUsage known = report().usage();
        return known.input() > 0 || (known.count(UsageKind.SEARCH) > 0 && known.output() + outputSinceTheReport == 0);
    }

    private UsageFormat.Report report() {
        if (reportedAt != values.changes() && values.hasFigures()) {
            reportedAt = values.changes();
            // Some streams have their figures in every event, and the format changes only with a new one.
            if (chosenAt != values.pathCount()) {
                chosenAt = values.pathCount();
                format = UsageFormat.of(values, own);
            }
            report = format == null ? UsageFormat.guess(values) : format.read(values, restIsOutput);
        }
        return report;
    }

    private long unfinishedOutput() {
        return hasEnded || hasUsage ? 0 : outputBytes / PromptScanner.BYTES_PER_TOKEN;
    }

    private void found(Token token) {
        String path = json.path();
        switch (token) {
            case STRING -> {
                awaitsUsage |= FINISH.contains(path);
                hasError |= path.equals("error")
                        || (path.equals("type") && json.text().equals("error"));
                noteText(own != null && own.textAtItsPaths().contains(path) ? own : BY_TEXT.get(path), path);
                noteValue(token, path);
            }
            case LITERAL -> noteValue(token, path);
            case OBJECT_START -> {
                hasAChoice |= path.equals("choices");
                hasError |= path.equals("error") || path.equals("response.error");
                values.note(token, json);
            }
            case ARRAY_START -> hasChoices |= path.equals("choices");
            case END -> {}
        }
    }

    private void noteText(@Nullable Api api, String path) {
        if (api != null) {
            outputBytes += json.length();
            if (speaking == null) {
                speaking = own != null && Apis.pathsOf(List.of(own), Api::text).contains(path) ? own : api;
            }
        }
    }

    /** The answers to a batch of queries add up, and the events of a stream do not. */
    private void noteValue(Token token, String path) {
        hasUsage |= values.note(token, json);
        String name = wanted.get(path);
        if (name != null && json.count() >= 0) {
            boolean isBatch = framing instanceof Framing.Json objects && objects.depth() == 1;
            numbers.merge(
                    name, json.count(), (before, next) -> isBatch ? Math.min(before + next, Rate.MAX_COST) : next);
        }
    }

    /** An event with output has at least one token. A report covers that output, unless it tells of the input alone. */
    private void endEvent() {
        hasEnded = true;
        events++;
        values.endEvent();
        awaitsUsage &= !hasUsage;
        long output = hasUsage ? report().usage().output() : 0;
        if (output > 0 && (output != reportedOutput || outputBytes == 0)) {
            reportedOutput = output;
            outputSinceTheReport = 0;
        } else if (outputBytes > 0) {
            outputSinceTheReport += Math.max(1, outputBytes / PromptScanner.BYTES_PER_TOKEN);
        }
    }
}
