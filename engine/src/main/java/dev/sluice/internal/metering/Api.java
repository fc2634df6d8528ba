package dev.sluice.internal.metering;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One entry of {@code apis.yaml}. A field of JSON is named by its keys with dots between them.
 *
 * @param calls what becomes of its calls; null if they are metered
 * @param with fields of which a call needs one, to be told from another entry's call to the same path
 * @param caps the request's fields that cap its output
 * @param choices those that say how many answers it gets, each up to the cap
 * @param tiers those that ask for a service tier
 * @param otherModels those that name a second model
 * @param modelBehind those that stand for a model without naming it
 * @param hidesModel whether a call that names no model always has one behind it
 * @param refusedWith the values of the request's fields with which no response tells its usage
 * @param asksForUsage whether a stream reports its usage only under {@code stream_options}
 * @param within the objects in which a stream's events may wrap the response's fields
 * @param usage figures for each {@link UsageKind}, of which the largest counts. Beside the kinds there are the {@code total}
 *     of input and output, the {@code seconds} of audio, the {@code model} that ran, and what is billed but {@code unreported}
 * @param parts a list in which each pass has the same figures again
 * @param tier the response's fields that name a service tier
 * @param restIsOutputAt the paths where the total has output that no other figure has
 * @param isSummary whether its figures count only if the response has no others
 * @param text where a response has the model's output, whatever its path. No API may repeat streamed output there
 * @param textAtItsPaths the same, for a name that means something else in another API
 * @param finish the fields that end an answer, while its usage is still to come
 * @param errorEvent the name of the event that ends a stream with an error; empty if that has none
 * @param error that event's JSON
 */
record Api(
        String name,
        List<PathSuffix> paths,
        @JsonSetter(nulls = Nulls.SET) @Nullable Calls calls,
        List<String> with,
        List<String> caps,
        List<String> choices,
        List<String> tiers,
        List<String> otherModels,
        List<String> modelBehind,
        boolean hidesModel,
        Map<String, List<String>> refusedWith,
        boolean hasNoOutput,
        boolean asksForUsage,
        List<String> within,
        Map<String, List<String>> usage,
        String parts,
        List<String> tier,
        List<PathSuffix> restIsOutputAt,
        boolean isSummary,
        List<String> text,
        List<String> textAtItsPaths,
        List<String> finish,
        String errorEvent,
        Map<String, Object> error) {

    enum Calls {
        FREE,
        REFUSED
    }

    boolean isAt(String path) {
        return paths.stream().anyMatch(suffix -> suffix.fits(path));
    }
}
