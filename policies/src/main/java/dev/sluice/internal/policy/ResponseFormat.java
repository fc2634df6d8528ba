package dev.sluice.internal.policy;

import dev.sluice.internal.request.RequestPath;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One entry of {@code responses}: the headers and the refusals that an API's clients expect.
 *
 * @param match empty for every request
 * @param headers the name of each figure's header; null for the default families
 * @param body null for the default body
 */
public record ResponseFormat(
        List<Endpoint> match,
        @Nullable Map<Placeholder, String> headers,
        @Nullable Template body) {

    public static final ResponseFormat DEFAULT = new ResponseFormat(List.of(), null, null);

    /** The first of the formats that matches a request. */
    public static ResponseFormat first(List<ResponseFormat> formats, String method, RequestPath path) {
        for (ResponseFormat format : formats) {
            if (format.match.isEmpty() || format.match.stream().anyMatch(endpoint -> endpoint.mayBe(method, path))) {
                return format;
            }
        }
        return DEFAULT;
    }
}
