package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.request.Caller;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One request in a log.
 *
 * @param time when it arrived, in microseconds since the Unix epoch
 * @param target the path and any query
 * @param status 0 if the line has none
 * @param userAgent null unless it was asked for
 * @param usage null unless the line tells of a call to a model
 * @param layers those of the policy that it meets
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
        RequestOutcome.@Nullable Usage usage,
        List<Layer> layers,
        Passage passage,
        @Nullable ActionCall action)
        implements Line {
    static final List<Layer> ALL_LAYERS = List.of(Layer.values());

    /** What the gateway made of it. Only Sluice's own log can tell. */
    public enum Passage {
        USUAL,
        /** A limit refused it. Of the requests of one instant, these come last. */
        REFUSED,
        /** It could not be counted, and so met the IP layer only. */
        TURNED_AWAY,
        /** Its upstream was overloaded, and what it was charged was given back. */
        SHED
    }

    public String path() {
        int query = target.indexOf('?');
        return query < 0 ? target : target.substring(0, query);
    }

    /** About how many bytes it takes. */
    int weight() {
        return 300 + target.length() + (userAgent == null ? 0 : userAgent.length());
    }

    /** The tenant, or else the address. */
    public String client() {
        return requireNonNullElse(caller.tenant(), address.network());
    }
}
