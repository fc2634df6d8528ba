package dev.sluice.internal.admission;

import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;

/**
 * A reason other than a limit or a block for turning a request away.
 *
 * @param status its HTTP status
 * @param detail a sentence that is safe to send to the client
 */
public record Rejection(int status, String detail) {

    public static final Rejection NO_KEY =
            new Rejection(401, "Send a valid API key, as X-API-Key or Authorization: Bearer.");

    static final Rejection NO_TENANT =
            new Rejection(400, "A plan or a meter counts this action, so add tenant or api-key.");
    static final Rejection UNCLEAR_PATH =
            new Rejection(400, "Servers disagree on where this path leads. Send it without dot segments.");

    public static Rejection of(UncountableRequestException why) {
        return new Rejection(why.status(), why.detail());
    }

    Decision decision(List<LimitStatus> statuses) {
        return status < 500 ? new Decision.Rejected(this, statuses) : new Decision.Unavailable(detail, statuses);
    }
}
