package dev.sluice.internal.metering;

import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.metering.JsonScanner.Token;
import dev.sluice.internal.request.ModelCall;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads the JSON of a request to a model: its model, its text, its cap, and whether a stream would report its usage. */
final class PromptScanner {

    /** Text in English has about this many bytes for each token. */
    static final int BYTES_PER_TOKEN = 4;

    private static final String ASK = "\"include_usage\":true";
    private static final int MAX_EDITS = 8;
    private static final int MAX_CHOICES = 128;
    private static final Set<String> CAPS = Set.of(
            "maxtokens",
            "maxcompletiontokens",
            "maxoutputtokens",
            "generationconfig.maxoutputtokens",
            "options.numpredict");
    private static final Set<String> MEDIA = Set.of(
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
            Pattern.compile("(data:[^,]*;base64,)?[\\w+/=-]{32,}+( ?[\\w+/=-]{32,}+| ?[\\w+/=-]*+$)*+");
    private static final Pattern TRUE = Pattern.compile("(?i)true|t|yes|y|on|1(\\.0*)?");

    private final JsonScanner json = new JsonScanner(this::found);
    private final Set<String> models = new HashSet<>();
    private final List<BodyEdit> edits = new ArrayList<>();
    private long textBytes;
    private long cap = ModelCall.NO_CAP;
    private long choices = 1;
    private boolean streams;
    private long afterTheBrace = -1;
    private boolean hasEnded;
    private boolean goesOn;
    private boolean hasOptions;

    /** The offset inside the {@code stream_options} that are being read, and what they have had so far; -1 outside. */
    private long options = -1;

    private boolean optionsAreEmpty;
    private boolean optionsAsk;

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

    long inputTokens() {
        return Division.up(textBytes, BYTES_PER_TOKEN);
    }

    long outputCap() {
        return cap == ModelCall.NO_CAP ? cap : Math.min(cap * choices, Rate.MAX_COUNT);
    }

    /** What makes a stream of chat completions report its usage; nothing if it is no stream, or does already. */
    List<BodyEdit> editsToAskForUsage() {
        if (!streams || !isClear()) {
            return List.of();
        }
        return hasOptions
                ? edits
                : List.of(new BodyEdit(afterTheBrace, afterTheBrace, "\"stream_options\":{" + ASK + "},"));
    }

    private void found(Token token) {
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
        if (path.equals("model") && token == Token.STRING) {
            if (models.size() < 2) {
                models.add(json.text());
            }
        } else if (path.equals("stream")) {
            streams |= json.key().equals("stream") && TRUE.matcher(json.text()).matches();
        } else if (CAPS.contains(path)) {
            cap = json.count() > 0 ? Math.max(cap, json.count()) : cap;
        } else if (path.equals("n") || path.equals("generationconfig.candidatecount")) {
            choices = Math.max(choices, Math.min(json.count(), MAX_CHOICES));
        } else if (token == Token.STRING && !isMedia()) {
            textBytes += json.length();
        } else if (path.equals("input") || path.equals("prompt")) {
            // A prompt may be a list of token numbers.
            textBytes += BYTES_PER_TOKEN;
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
