package dev.sluice.logs;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.request.Caller;
import dev.sluice.request.ClientAddress;
import org.jspecify.annotations.Nullable;

/**
 * One request in a log.
 *
 * @param time when it arrived, in microseconds since the Unix epoch
 * @param target the path and any query
 * @param status 0 if the line has none
 * @param userAgent null unless it was asked for
 */
public record Entry(
        Format format,
        long time,
        ClientAddress address,
        String method,
        String target,
        int status,
        long durationMicros,
        long requestBytes,
        @Nullable String userAgent,
        Caller caller,
        Passage passage) {
    /** Which layers it meets. Only Sluice's own log can tell of some of these. */
    public enum Passage {
        ALL_LAYERS,
        /** The same, and it was refused. Of the requests of one instant, those come last. */
        REFUSED,
        /** A CORS preflight, which is on no plan. */
        PREFLIGHT,
        /** It could not be counted, and so met the IP layer only. */
        TURNED_AWAY,
        /** It was blocked, or its route has no limits. */
        NO_LAYER
    }

    public String path() {
        int query = target.indexOf('?');
        return query < 0 ? target : target.substring(0, query);
    }

    /** The tenant, or else the address. */
    public String client() {
        return requireNonNullElse(caller.tenant(), address.network());
    }
}
