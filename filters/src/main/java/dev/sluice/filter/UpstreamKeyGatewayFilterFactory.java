package dev.sluice.filter;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.caller.KeySources;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.upstream.UpstreamKey;
import java.util.List;
import java.util.Set;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;

/** {@code UpstreamKey=Authorization, Bearer KEY}: sends a vendor this header in place of all that names the caller. */
public final class UpstreamKeyGatewayFilterFactory extends AbstractGatewayFilterFactory<LimitArguments> {
    private static final List<String> ARGUMENTS = List.of("header", "value");

    private final KeySources sources;
    private final ClientAddresses addresses;

    UpstreamKeyGatewayFilterFactory(KeySources sources, ClientAddresses addresses) {
        super(LimitArguments.class);
        this.sources = sources;
        this.addresses = addresses;
    }

    /** The filter, for the Java DSL. */
    public GatewayFilter filter(String header, String value) {
        return apply(new LimitArguments().with("header", header).with("value", value));
    }

    @Override
    public List<String> shortcutFieldOrder() {
        return ARGUMENTS;
    }

    /** No message repeats an argument, since it may be the key. */
    @Override
    public GatewayFilter apply(LimitArguments arguments) {
        String where = RateLimitGatewayFilterFactory.describe(arguments, name());
        String header = requireNonNullElse(arguments.get("header"), "").strip();
        String value = requireNonNullElse(arguments.get("value"), "").strip();
        if (!arguments.keySet().equals(Set.copyOf(ARGUMENTS)) || !header.matches("[\\w.-]+")) {
            throw new SetupException(where + ": expected a header's name and its value, as in " + name()
                    + "=Authorization, Bearer ${VENDOR_KEY}");
        }
        if (value.contains("${") || value.matches("(?i)|bearer|basic")) {
            throw new SetupException(where + ": the key is missing; check that its variable is set");
        }
        if (!value.matches("[ -~]+")) {
            throw new SetupException(
                    where + ": the key has a line break or another character that a header cannot have");
        }
        return new UpstreamKey(header, value, sources, addresses.header().name());
    }
}
