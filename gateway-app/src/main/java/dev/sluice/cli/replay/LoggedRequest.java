package dev.sluice.cli.replay;

import dev.sluice.cli.accesslog.Entry;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.Pairs;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A log's request, as limits see it. {@link LogCapabilities} keeps them from asking for what it lacks. */
record LoggedRequest(Entry entry, RequestPath path) implements Request {
    @Override
    public String method() {
        return entry.method();
    }

    @Override
    public @Nullable ActionCall action() {
        return entry.action();
    }

    @Override
    public ClientAddress address() {
        return entry.address();
    }

    @Override
    public List<String> headers(String name) {
        String agent = entry.userAgent();
        return agent != null && name.equals(LogCapabilities.USER_AGENT) ? List.of(agent) : List.of();
    }

    @Override
    public List<String> queryParameters(String name) {
        return Pairs.inQuery(entry.target(), name);
    }

    @Override
    public List<String> cookies(String name) {
        return List.of();
    }

    @Override
    public String bodyField(String name) {
        throw new UncountableRequestException("A log has no bodies.");
    }

    @Override
    public ModelCall modelCall() {
        return entry.usage() == null ? ModelCall.FREE : entry.usage().call();
    }

    @Override
    public long contentLength() {
        return entry.requestBytes();
    }

    /**
     * Whether it was a preflight. A log has none of a preflight's headers, but its reader has left such a request off
     * the plans.
     */
    @Override
    public boolean isPreflight() {
        return method().equals("OPTIONS") && !entry.layers().contains(Layer.KEY);
    }
}
