package dev.sluice.internal.metering;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;

/**
 * What was read of a request to a model.
 *
 * @param failure why it cannot be counted; null if it can
 * @param edits those that make its stream report its usage
 */
public record ModelRequest(ModelCall call, @Nullable UncountableRequestException failure, List<BodyEdit> edits) {

    private static final Pattern GEMINI = Pattern.compile("/models/([^/:]+):\\w+$");
    private static final Pattern COMPLETIONS = Pattern.compile("/completions$");
    private static final Pattern WITHOUT_OUTPUT = Pattern.compile("(/embeddings|/embed|embedcontents?)$");
    private static final Pattern FREE = Pattern.compile(
            "(/count_tokens|:countTokens|/responses/input_tokens|/moderations|/files|/api/(show|pull|push|copy|create))$");
    private static final Pattern FORM_FIELD = Pattern.compile(
            "(?i)\r\ncontent-disposition: *form-data; *name=\"?model\"?\r\n(?:[^\r\n]{1,200}\r\n){0,4}\r\n([^\r\n]{1,256})\r\n");
    private static final int FORM_OVERLAP = 1200;

    public static ModelRequest failed(UncountableRequestException why) {
        return new ModelRequest(ModelCall.UNREAD, why, List.of());
    }

    /** One whose body is in an encoding that cannot be read here. */
    public static ModelRequest encoded(RequestPath path, long bytes) {
        return of(path, Set.of(), true, bytes / PromptScanner.BYTES_PER_TOKEN, ModelCall.NO_CAP, List.of());
    }

    /** Reads a body, whatever its content type: many servers take JSON under any. */
    public static ModelRequest read(RequestPath path, List<byte[]> body, boolean isWhole) {
        if (!looksLikeJson(body)) {
            Set<String> models = modelsInForm(body);
            boolean isEmpty = body.stream().allMatch(part -> part.length == 0);
            return of(path, models, !isWhole, 0, isEmpty ? 0 : ModelCall.NO_CAP, List.of());
        }
        PromptScanner prompt = new PromptScanner();
        body.forEach(prompt::read);
        return of(
                path,
                prompt.isClear() ? prompt.models() : Set.of(),
                !prompt.isClear(),
                prompt.inputTokens(),
                prompt.outputCap(),
                spellings(path).anyMatch(COMPLETIONS.asPredicate()) ? prompt.editsToAskForUsage() : List.of());
    }

    /** Whether a brace comes before anything but space, a byte order mark, or the zeros of UTF-16. */
    public static boolean looksLikeJson(List<byte[]> body) {
        for (byte[] part : body) {
            for (byte next : part) {
                if (next > ' ') {
                    return next == '{';
                }
            }
        }
        return false;
    }

    /** The model that a path names, as Gemini's do; null if it names none. */
    public static @Nullable String modelIn(RequestPath path) {
        return read(path, List.of(), true).call().model();
    }

    /** The call, or the reason why it cannot be counted. */
    public ModelCall orThrow() {
        if (failure != null) {
            throw failure;
        }
        return call;
    }

    private static ModelRequest of(
            RequestPath path, Set<String> inTheBody, boolean inDoubt, long input, long cap, List<BodyEdit> edits) {
        List<String> models = Stream.concat(
                        spellings(path)
                                .flatMap(spelling ->
                                        GEMINI.matcher(spelling).results().map(model -> model.group(1))),
                        inTheBody.stream())
                .map(model -> model.strip().toLowerCase(Locale.ROOT).replaceFirst("^models/", ""))
                .distinct()
                .toList();
        if (models.size() > 1) {
            return failed(new UncountableRequestException("The request names two different models. Send one."));
        }
        PathContainer plain = path.plain();
        String model = models.isEmpty() ? null : models.get(0);
        return new ModelRequest(
                new ModelCall(
                        model,
                        inDoubt && model == null,
                        input,
                        spellings(path).allMatch(WITHOUT_OUTPUT.asPredicate()) ? 0 : cap,
                        plain != null && FREE.matcher(plain.value()).find()),
                null,
                edits);
    }

    private static Stream<String> spellings(RequestPath path) {
        return path.readings().stream().map(reading -> RequestPath.decode(reading.value()));
    }

    /** Finds the model of a multipart form, such as an audio upload, without making a copy of all of it. */
    private static Set<String> modelsInForm(List<byte[]> body) {
        Set<String> models = new HashSet<>();
        String window = "";
        for (int i = 0; i < body.size() && models.size() < 2; i++) {
            window =
                    window.substring(Math.max(0, window.length() - FORM_OVERLAP)) + new String(body.get(i), ISO_8859_1);
            FORM_FIELD.matcher(window).results().limit(2).forEach(field -> models.add(field.group(1)));
        }
        return models;
    }
}
