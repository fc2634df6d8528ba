package dev.sluice.filter;

import dev.sluice.internal.gateway.LoadSheddingFilter;
import dev.sluice.internal.gateway.LoadSheddingHandler;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.RateSyntax;
import dev.sluice.internal.shedding.SheddingSettings;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;
import org.springframework.cloud.gateway.support.NameUtils;

/** {@code LoadShedding}: learns how many requests the route's upstream can have at once, and shares them fairly. */
public final class LoadSheddingGatewayFilterFactory extends AbstractGatewayFilterFactory<LimitArguments> {

    /** Its place among the filters: behind the limits, and ahead of everything that reads a body. */
    private static final int ORDER = RateLimitGatewayFilterFactory.DEFAULT_ORDER + 50;

    private static final List<String> ARGUMENTS = List.of("min", "max", "longest-wait", "mode", "order");
    private static final Duration MIN_WAIT = Duration.ofMillis(10);
    private static final Duration MAX_WAIT = Duration.ofMinutes(1);

    private final LoadSheddingHandler handler;

    LoadSheddingGatewayFilterFactory(LoadSheddingHandler handler) {
        super(LimitArguments.class);
        this.handler = handler;
    }

    /** The filter without arguments, for the Java DSL. */
    public GatewayFilter filter() {
        return apply(new LimitArguments());
    }

    @Override
    public GatewayFilter apply(LimitArguments arguments) {
        String where = RateLimitGatewayFilterFactory.describe(arguments, name());
        for (String argument : arguments.keySet()) {
            if (argument.startsWith(NameUtils.GENERATED_NAME_PREFIX)) {
                throw new SetupException(where + ": expected arguments by name, as in args: {mode: shadow}");
            }
            if (!ARGUMENTS.contains(argument)) {
                throw new SetupException(where + ": unknown argument " + Phrases.quoted(argument) + "; "
                        + Phrases.suggestion(argument, ARGUMENTS));
            }
        }
        SheddingSettings usual = SheddingSettings.DEFAULTS;
        SheddingSettings settings = new SheddingSettings(
                read(arguments, "min", LoadSheddingGatewayFilterFactory::count, usual.min()),
                read(arguments, "max", LoadSheddingGatewayFilterFactory::count, usual.max()),
                read(arguments, "longest-wait", LoadSheddingGatewayFilterFactory::longestWait, usual.longestWait()),
                read(arguments, "mode", LoadSheddingGatewayFilterFactory::isShadow, usual.isShadow()));
        if (settings.min() > settings.max()) {
            throw new SetupException(where + ": min is more than max");
        }
        return new LoadSheddingFilter(
                settings,
                arguments.containsKey("order")
                        ? RateLimitGatewayFilterFactory.order(arguments.get("order"), where)
                        : ORDER,
                handler);
    }

    private <T> T read(LimitArguments arguments, String name, Function<String, T> syntax, T otherwise) {
        String text = arguments.get(name);
        try {
            return text == null ? otherwise : syntax.apply(text.strip());
        } catch (IllegalArgumentException e) {
            throw new SetupException(RateLimitGatewayFilterFactory.describe(arguments, name()) + ": " + name + ": "
                    + Phrases.quoted(String.valueOf(text)) + ": " + e.getMessage());
        }
    }

    private static int count(String text) {
        long count = RateSyntax.count(text);
        if (count < 1) {
            throw new IllegalArgumentException("expected at least 1");
        }
        return (int) Math.min(count, Integer.MAX_VALUE);
    }

    /** A number alone is refused, since it may mean seconds or milliseconds. */
    private static Duration longestWait(String text) {
        Duration wait =
                text.matches("\\d{1,9} ?(ms|s|m)") ? DurationStyle.SIMPLE.parse(text.replace(" ", "")) : Duration.ZERO;
        if (wait.compareTo(MIN_WAIT) < 0 || wait.compareTo(MAX_WAIT) > 0) {
            throw new IllegalArgumentException("expected a time from 10ms to 1m, such as 500ms or 2s");
        }
        return wait;
    }

    private static boolean isShadow(String text) {
        if (!text.matches("(?i)enforce|shadow")) {
            throw new IllegalArgumentException("expected enforce or shadow");
        }
        return text.equalsIgnoreCase("shadow");
    }
}
