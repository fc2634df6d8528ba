package dev.sluice.respond;

import dev.sluice.count.Algorithm;
import dev.sluice.count.Period;
import dev.sluice.count.Quota;
import dev.sluice.decide.Standing;
import dev.sluice.policy.Cost;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import org.springframework.web.server.ServerWebExchange;

/** Writes where a request stands with its limits. */
public final class QuotaHeaders {

    /** Of a structured field. */
    private static final long LARGEST_INTEGER = 999_999_999_999_999L;

    private final boolean ratelimit;
    private final boolean xRatelimit;
    private final boolean structured;

    public QuotaHeaders(Set<HeaderFamily> families) {
        this.ratelimit = families.contains(HeaderFamily.RATELIMIT);
        this.xRatelimit = families.contains(HeaderFamily.X_RATELIMIT);
        this.structured = families.contains(HeaderFamily.STRUCTURED);
    }

    /** Replaces any that the upstream sent, so it has to run just before the response is committed. */
    public void write(List<Standing> standings, ServerWebExchange exchange) {
        write(standings, exchange.getResponse().getHeaders()::set);
        if (Cors.isCrossOrigin(exchange)) {
            Cors.expose(valuesOf(standings).keySet(), exchange);
        }
    }

    Map<String, String> valuesOf(List<Standing> standings) {
        Map<String, String> values = new LinkedHashMap<>();
        write(standings, values::put);
        return values;
    }

    private void write(List<Standing> all, BiConsumer<String, String> header) {
        List<Standing> standings = new ArrayList<>(all);
        standings.removeIf(QuotaHeaders::isHidden);
        if (standings.isEmpty()) {
            return;
        }
        Standing binding = Waits.binding(standings);
        String limit = Long.toString(binding.charge().quota().capacity());
        String remaining = Long.toString(binding.reading().remaining());
        if (ratelimit) {
            header.accept("RateLimit-Limit", limit);
            header.accept("RateLimit-Remaining", remaining);
            header.accept("RateLimit-Reset", Long.toString(Waits.seconds(Waits.toldMicros(binding))));
        }
        if (xRatelimit) {
            header.accept("X-RateLimit-Limit", limit);
            header.accept("X-RateLimit-Remaining", remaining);
            header.accept(
                    "X-RateLimit-Reset", Long.toString(Waits.seconds(binding.time() + Waits.toldMicros(binding))));
        }
        if (structured) {
            header.accept("RateLimit-Policy", list(standings, QuotaHeaders::appendPolicy));
            header.accept("RateLimit", list(standings, QuotaHeaders::appendState));
        }
    }

    /** A limit that is counted by a field of the body tells of someone's account, so it shows only when it refuses. */
    private static boolean isHidden(Standing standing) {
        return !standing.refuses()
                && (standing.charge().quota().shadow() || standing.limit().countsByBody());
    }

    private static String list(List<Standing> standings, BiConsumer<Standing, StringBuilder> parameters) {
        StringBuilder list = new StringBuilder(40 * standings.size());
        for (Standing standing : standings) {
            parameters.accept(
                    standing,
                    list.append(list.isEmpty() ? "\"" : ", \"")
                            .append(standing.limit().name())
                            .append('"'));
        }
        return list.toString();
    }

    /** The draft has whole seconds only, so {@code 10/100ms} is published as the same rate, 100 in 1 second. */
    private static void appendPolicy(Standing standing, StringBuilder item) {
        Quota quota = standing.charge().quota();
        if (quota.isInFlight()) {
            item.append(";q=").append(quota.count()).append(";qu=\"concurrent-requests\"");
            return;
        }
        Period period = quota.period();
        long window = quota.algorithm() == Algorithm.FIXED_WINDOW
                ? period.windowEnd(standing.time()) - period.windowStart(standing.time())
                : period.micros();
        long windows = window % Waits.SECOND == 0
                ? 1
                : Waits.SECOND
                        / BigInteger.valueOf(window)
                                .gcd(BigInteger.valueOf(Waits.SECOND))
                                .longValue();
        item.append(";q=").append(Math.min(quota.count() * windows, LARGEST_INTEGER));
        if (standing.limit().cost() instanceof Cost.RequestBytes) {
            item.append(";qu=\"content-bytes\"");
        }
        item.append(";w=").append(Waits.seconds(window * windows));
    }

    private static void appendState(Standing standing, StringBuilder item) {
        item.append(";r=")
                .append(standing.reading().remaining())
                .append(";t=")
                .append(Waits.seconds(Waits.toldMicrosUntilMore(standing)));
    }
}
