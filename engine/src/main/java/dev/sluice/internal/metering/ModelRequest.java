package dev.sluice.internal.metering;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;
import tools.jackson.databind.node.StringNode;

/**
 * What was read of a request to a model.
 *
 * @param failure why it cannot be counted; null if it can
 * @param edits those that make its stream report its usage
 * @param overrulesModel whether the deployment in its path stands in for another model that its body names
 */
public record ModelRequest(
        ModelCall call, @Nullable UncountableRequestException failure, List<BodyEdit> edits, boolean overrulesModel) {

    /** Azure runs the deployment in the path, whichever model the body names. */
    private static final PathSuffix DEPLOYMENT = new PathSuffix("/openai/deployments/{model}/**");

    private static final Pattern FORM_FIELD = Pattern.compile(
            "(?i)\r\ncontent-disposition:[^\r\n]{0,200}?\\bname=\"?(\\w{1,64})\"?(?:[ \t;][^\r\n]{0,200})?\r\n(?:[^\r\n]{1,200}\r\n){0,4}\r\n([^\r\n]{1,256})\r\n");
    private static final int FORM_OVERLAP = 1200;
    private static final int MAX_SHOWN_PATH = 200;

    /** How much of a body could be read. */
    private enum Clarity {
        CLEAR,
        /** A whole body that is not JSON. */
        FORM,
        /** The start of an upload. */
        PARTIAL,
        /** Servers may read it in different ways, or it is in an encoding that cannot be read here. */
        UNCLEAR
    }

    public static ModelRequest failed(UncountableRequestException why) {
        return new ModelRequest(ModelCall.UNREAD, why, List.of(), false);
    }

    /** One whose body is in an encoding that cannot be read here. */
    public static ModelRequest encoded(RequestPath path, long bytes) {
        List<Api> apis = Apis.at(path);
        return of(
                path, apis, scannerFor(apis), Clarity.UNCLEAR, bytes / PromptScanner.BYTES_PER_TOKEN, ModelCall.NO_CAP);
    }

    /** Reads a body, whatever its content type: many servers take JSON under any. */
    public static ModelRequest read(RequestPath path, List<byte[]> body, boolean isWhole) {
        List<Api> apis = Apis.at(path);
        PromptScanner prompt = scannerFor(apis);
        if (!looksLikeJson(body)) {
            readForm(body, prompt);
            boolean isEmpty = body.stream().allMatch(part -> part.length == 0);
            return of(
                    path,
                    apis,
                    prompt,
                    !isWhole ? Clarity.PARTIAL : isEmpty ? Clarity.CLEAR : Clarity.FORM,
                    0,
                    isEmpty ? 0 : ModelCall.NO_CAP);
        }
        body.forEach(prompt::read);
        return of(
                path,
                apis,
                prompt,
                prompt.isClear() ? Clarity.CLEAR : Clarity.UNCLEAR,
                prompt.inputTokens(),
                prompt.outputCap());
    }

    /** The call of a request that a command makes up, from the dotted names and the values of its body's fields. The command has its own word for the model. */
    public static ModelCall madeUp(RequestPath path, Map<String, String> fields) {
        String json = fields.entrySet().stream()
                .filter(field -> !field.getKey().equalsIgnoreCase("model"))
                .map(field -> {
                    List<String> keys = List.of(field.getKey().split("\\.", -1));
                    return keys.stream()
                                    .map(key -> StringNode.valueOf(key) + ":")
                                    .collect(joining("{"))
                            + StringNode.valueOf(field.getValue())
                            + "}".repeat(keys.size() - 1);
                })
                .collect(joining(",", "{", "}"));
        return read(path, List.of(json.getBytes(UTF_8)), true).orThrow();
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

    /** The call, or the reason why it cannot be counted. */
    public ModelCall orThrow() {
        if (failure != null) {
            throw failure;
        }
        return call;
    }

    /** Whether its route has rewritten its path to one at which it would cost more than it was admitted for. */
    public boolean isMisledTo(String upstreamPath) {
        return (call.isFree() && Apis.isNeverFree(new RequestPath(upstreamPath)))
                || (overrulesModel && !hasDeployment(new RequestPath(upstreamPath)));
    }

    /** The edit that adds a field which its client never sent; null if there is none. */
    public @Nullable BodyEdit addedField() {
        return edits.size() == 1 && edits.get(0).text().equals(PromptScanner.OPTIONS) ? edits.get(0) : null;
    }

    private static PromptScanner scannerFor(List<Api> apis) {
        return new PromptScanner(RequestFormat.of(apis.isEmpty() ? null : apis.get(0)));
    }

    private static ModelRequest of(
            RequestPath path, List<Api> apis, PromptScanner prompt, Clarity clarity, long input, long cap) {
        Api api = apis.stream()
                .filter(one -> one.with().isEmpty() || prompt.hasItsField() || clarity != Clarity.CLEAR)
                .findFirst()
                .orElse(null);
        Set<String> inTheBody = clarity == Clarity.UNCLEAR ? Set.of() : prompt.models();
        List<String> models = modelsOf(path, api, inTheBody);
        if (models.size() > 1) {
            return failed(new UncountableRequestException("The request names two different models. Send one."));
        }
        boolean isFree = api != null && api.calls() == Api.Calls.FREE;
        ModelCall call = new ModelCall(
                models.isEmpty() ? null : models.get(0),
                isInDoubt(api, prompt, clarity, !models.isEmpty()),
                input,
                api != null && api.hasNoOutput() ? 0 : cap,
                isFree,
                prompt.otherModels(),
                prompt.tiers(),
                isFree ? null : whyUnmetered(path.readings().get(0).value(), api, prompt, clarity));
        return new ModelRequest(
                call,
                null,
                api != null && api.asksForUsage() ? prompt.editsToAskForUsage() : List.of(),
                !models.containsAll(inTheBody) && hasDeployment(path));
    }

    private static boolean isInDoubt(@Nullable Api api, PromptScanner prompt, Clarity clarity, boolean namesAModel) {
        if (prompt.hidesAnotherModel()
                || (api != null && api.hidesModel() && (!namesAModel || api.calls() == Api.Calls.REFUSED))) {
            return true;
        }
        if (namesAModel
                || (api != null
                        && api.calls() == Api.Calls.FREE
                        && api.otherModels().isEmpty())) {
            return false;
        }
        return prompt.hasAModelBehind() || (clarity == Clarity.FORM ? api != null : clarity != Clarity.CLEAR);
    }

    private static boolean hasDeployment(RequestPath path) {
        return path.plain() != null && DEPLOYMENT.fits(Apis.spellingsOf(path).get(0));
    }

    private static @Nullable UncountableRequestException whyUnmetered(
            String path, @Nullable Api api, PromptScanner prompt, Clarity clarity) {
        String reason = " cannot be metered, and a limit on models covers ";
        if (api != null && api.calls() == Api.Calls.REFUSED) {
            return new UncountableRequestException(
                    api.name() + reason + StringUtils.truncate(path, MAX_SHOWN_PATH) + ".");
        }
        if (prompt.refusedField() != null) {
            return new UncountableRequestException(
                    "A call with \"" + prompt.refusedField() + "\"" + reason + "this one. Send it without that.");
        }
        return api != null && !api.refusedWith().isEmpty() && clarity == Clarity.UNCLEAR
                ? new UncountableRequestException("A call whose body is not plain JSON" + reason + "this one.")
                : null;
    }

    private static List<String> modelsOf(RequestPath path, @Nullable Api api, Set<String> inTheBody) {
        List<PathSuffix> suffixes = Stream.concat(
                        Stream.of(DEPLOYMENT), api == null ? Stream.empty() : api.paths().stream())
                .toList();
        List<String> inThePath = Apis.spellingsOf(path).stream()
                .flatMap(spelling -> suffixes.stream().flatMap(suffix -> suffix.modelIn(spelling)))
                .map(model -> ModelCall.nameOf(model.replace("%2f", "/")))
                .toList();
        // On Vertex, the path has the model's version after an @, and the body does not.
        Stream<String> further = inTheBody.stream()
                .filter(model -> !hasDeployment(path)
                        && inThePath.stream().noneMatch(versioned -> versioned.startsWith(model + "@")));
        return Stream.concat(inThePath.stream(), further).distinct().toList();
    }

    /** Finds the short fields of a multipart form, such as an audio upload, without making a copy of all of it. */
    private static void readForm(List<byte[]> body, PromptScanner prompt) {
        String window = "";
        for (byte[] part : body) {
            window = window.substring(Math.max(0, window.length() - FORM_OVERLAP)) + new String(part, ISO_8859_1);
            FORM_FIELD.matcher(window).results().forEach(field -> prompt.note(field.group(1), field.group(2)));
        }
    }
}
