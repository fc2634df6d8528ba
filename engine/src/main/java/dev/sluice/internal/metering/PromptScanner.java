package dev.sluice.internal.metering;

import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.metering.JsonScanner.Token;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.request.ModelCall;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the JSON of a request to a model: its models, its text, its cap, and whether a stream would report its usage. */
final class PromptScanner {

    /** Text in English has about this many bytes for each token. */
    static final int BYTES_PER_TOKEN = 4;

    private static final String ASK = "\"include_usage\":true";

    /** What is added to a call that has no options for its stream. */
    static final String OPTIONS = "\"stream_options\":{" + ASK + "},";

    private static final int MAX_EDITS = 8;
    private static final int MAX_CHOICES = 1_000_000;
    private static final int MAX_OTHER_MODELS = 16;
    private static final int MAX_TIERS = 4;

    /** Anthropic's word for fallbacks that it chooses itself. */
    private static final String ITS_OWN_CHOICE = "default";

    private static final Set<String> MEDIA = Set.of(
            "bytes",
            "bytesbase64encoded",
            "data",
            "url",
            "imageurl",
            "filedata",
            "image",
            "images",
            "result",
            "signature",
            "thoughtsignature",
            "encryptedcontent");
    private static final Pattern BASE64 =
            Pattern.compile("(data:[^,]*;base64,)?[\\w+/=-]{32,}+(\\s?[\\w+/=-]{32,}+|\\s?[\\w+/=-]*+$)*+");
    private static final Pattern TRUE = Pattern.compile("(?i)true|t|yes|y|on|1(\\.0*)?");

    private final JsonScanner json = new JsonScanner(this::found);
    private final RequestFormat format;
    private final Set<String> models = new HashSet<>();
    private final Set<String> otherModels = new LinkedHashSet<>();
    private final Set<String> tiers = new HashSet<>();
    private boolean hasAModelBehind;
    private boolean hasItsField;
    private @Nullable String refusedField;
    private final List<BodyEdit> edits = new ArrayList<>();
    private long textBytes;
    private long cap = ModelCall.NO_CAP;
    private long choices = 1;
    private long prompts;
    private boolean streams;
    private long afterTheBrace = -1;
    private boolean hasEnded;
    private boolean goesOn;
    private boolean hasOptions;

    /** The offset inside the {@code stream_options} that are being read, and what they have had so far; -1 outside. */
    private long options = -1;

    private boolean optionsAreEmpty;
    private boolean optionsAsk;

    PromptScanner(RequestFormat format) {
        this.format = format;
    }

    void read(byte[] part) {
        for (byte next : part) {
            goesOn |= hasEnded && !Character.isWhitespace(next);
            json.accept(next);
        }
    }

    /** Whether it was one plain JSON object, which every server reads alike. */
    boolean isClear() {
        return hasEnded && !goesOn && !json.isOdd() && edits.size() < MAX_EDITS;
    }

    /** Up to two of the models that it names. */
    Set<String> models() {
        return models;
    }

    List<String> otherModels() {
        return List.copyOf(otherModels);
    }

    /** Whether it may use a second model whose name is not among those. */
    boolean hidesAnotherModel() {
        return otherModels.contains(ITS_OWN_CHOICE) || otherModels.size() == MAX_OTHER_MODELS;
    }

    boolean hasAModelBehind() {
        return hasAModelBehind;
    }

    Set<String> tiers() {
        return Set.copyOf(tiers);
    }

    /** Whether it has one of the fields that tell its API from another at the same path. */
    boolean hasItsField() {
        return hasItsField;
    }

    /** The field, with its value, for which it cannot be metered; null if it has none. */
    @Nullable
    String refusedField() {
        return refusedField;
    }

    /** Takes a field of a form. */
    void note(String name, String value) {
        foundText(name, JsonScanner.normalised(name), value);
    }

    long inputTokens() {
        return Division.up(textBytes, BYTES_PER_TOKEN);
    }

    long outputCap() {
        return cap == ModelCall.NO_CAP
                ? cap
                : Math.min(Division.of(cap, choices * Math.max(1, prompts), 1).quotient(), Rate.MAX_COST);
    }

    /** What makes a stream of chat completions report its usage; nothing if it is no stream, or does already. */
    List<BodyEdit> editsToAskForUsage() {
        if (!streams || !isClear()) {
            return List.of();
        }
        return hasOptions ? edits : List.of(new BodyEdit(afterTheBrace, afterTheBrace, OPTIONS));
    }

    private void found(Token token) {
        // A list of prompts gets an answer to each.
        prompts += json.depth() == 2
                        && token != Token.LITERAL
                        && token != Token.END
                        && json.path().equals("prompt")
                ? 1
                : 0;
        hasItsField |= json.depth() == 1 && format.with().contains(json.path());
        if (json.depth() == 0) {
            hasEnded |= token == Token.END;
            afterTheBrace = token == Token.OBJECT_START ? json.end() : afterTheBrace;
        } else if (options >= 0
                || (json.depth() == 1 && token != Token.END && json.key().equals("stream_options"))) {
            foundInOptions(token);
        } else if (token == Token.STRING || token == Token.LITERAL) {
            foundValue(token, json.path());
        }
    }

    private void foundValue(Token token, String path) {
        if (format.names(path)) {
            if (token == Token.STRING || format.refusedWith().containsKey(path)) {
                foundText(json.key(), path, json.text());
            }
        } else if (path.equals("stream")) {
            // Of two such fields, servers take the last.
            streams = json.key().equals("stream") ? TRUE.matcher(json.text()).matches() : streams;
        } else if (format.caps().contains(path)) {
            long count = json.text().matches("\\d{14,}") ? Rate.MAX_COST : json.count();
            cap = count > 0 ? Math.max(cap, count) : cap;
        } else if (format.choices().contains(path)) {
            choices = Math.max(choices, Math.min(json.count(), MAX_CHOICES));
        } else if (token == Token.STRING && !isMedia()) {
            textBytes += json.length();
        } else if (path.equals("input") || path.equals("prompt")) {
            // A prompt may be a list of token numbers.
            textBytes += BYTES_PER_TOKEN;
        }
    }

    private void foundText(String key, String path, String text) {
        String value = ModelCall.nameOf(text);
        String tier = format.tiers().contains(path) ? TokenUsage.tierOf(value) : null;
        String meant = TRUE.matcher(value).matches() ? "true" : value;
        hasAModelBehind |= format.modelBehind().contains(path);
        if (path.equals("model") && models.size() < 2) {
            models.add(value);
        } else if (format.otherModels().contains(path) && otherModels.size() < MAX_OTHER_MODELS) {
            otherModels.add(value);
        } else if (format.refusedWith().getOrDefault(path, Set.of()).contains(meant)) {
            refusedField = key + ": " + meant;
        } else if (tier != null && tiers.size() < MAX_TIERS) {
            tiers.add(tier);
        }
    }

    private boolean isMedia() {
        return MEDIA.contains(JsonScanner.normalised(json.key()))
                && BASE64.matcher(json.text()).matches();
    }

    /** Reads {@code stream_options}. Its keys count only as they are spelt, since a server ignores any other spelling. */
    private void foundInOptions(Token token) {
        hasOptions = true;
        boolean isValue = token == Token.STRING || token == Token.LITERAL;
        if (json.depth() == 1 && isValue) {
            edit(json.start(), json.end(), "{" + ASK + "}");
        } else if (json.depth() == 1 && token != Token.END) {
            options = json.end();
            optionsAreEmpty = true;
            optionsAsk = false;
        } else if (json.depth() == 1) {
            if (!optionsAsk) {
                edit(options, options, ASK + (optionsAreEmpty ? "" : ","));
            }
            options = -1;
        } else {
            optionsAreEmpty = false;
            if (json.depth() == 2 && isValue && json.key().equals("include_usage")) {
                optionsAsk = true;
                if (!TRUE.matcher(json.text()).matches()) {
                    edit(json.start(), json.end(), "true");
                }
            }
        }
    }

    private void edit(long from, long to, String text) {
        if (edits.size() < MAX_EDITS) {
            edits.add(new BodyEdit(from, to, text));
        }
    }
}
