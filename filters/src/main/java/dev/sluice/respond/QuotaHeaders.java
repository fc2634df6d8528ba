package dev.sluice.respond;

import static java.util.stream.Collectors.joining;

import dev.sluice.count.Algorithm;
import dev.sluice.count.Period;
import dev.sluice.count.Quota;
import dev.sluice.decide.Standing;
import dev.sluice.policy.Cost;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.springframework.web.server.ServerWebExchange;

/** Writes where a request stands with its limits. */
public final class QuotaHeaders {

    private final Set<HeaderFamily> families;

    public QuotaHeaders(Set<HeaderFamily> families) {
        this.families = Set.copyOf(families);
    }

    /** Replaces any that the upstream sent, so it has to run just before the response is committed. */
    public void write(List<Standing> standings, ServerWebExchange exchange) {
        Map<String, String> values = valuesOf(standings);
        values.forEach(exchange.getResponse().getHeaders()::set);
        Cors.expose(values.keySet(), exchange);
    }

    Map<String, String> valuesOf(List<Standing> all) {
        Map<String, String> values = new LinkedHashMap<>();
        List<Standing> standings = all.stream().filter(QuotaHeaders::isShown).toList();
        if (standings.isEmpty()) {
            return values;
        }
        Standing binding = Waits.binding(standings);
        String limit = Long.toString(binding.charge().quota().capacity());
        String remaining = Long.toString(binding.reading().remaining());
        if (families.contains(HeaderFamily.RATELIMIT)) {
            values.put("RateLimit-Limit", limit);
            values.put("RateLimit-Remaining", remaining);
            values.put("RateLimit-Reset", Long.toString(Waits.seconds(Waits.toldMicros(binding))));
        }
        if (families.contains(HeaderFamily.X_RATELIMIT)) {
            values.put("X-RateLimit-Limit", limit);
            values.put("X-RateLimit-Remaining", remaining);
            values.put("X-RateLimit-Reset", Long.toString(Waits.seconds(binding.time() + Waits.toldMicros(binding))));
        }
        if (families.contains(HeaderFamily.STRUCTURED)) {
            values.put(
                    "RateLimit-Policy",
                    standings.stream().map(QuotaHeaders::policy).collect(joining(", ")));
            values.put("RateLimit", standings.stream().map(QuotaHeaders::state).collect(joining(", ")));
        }
        return values;
    }

    /** A limit that is counted by a field of the body tells of someone's account, so it shows only when it refuses. */
    private static boolean isShown(Standing standing) {
        return standing.refuses()
                || !(standing.charge().quota().shadow() || standing.limit().countsByBody());
    }

    private static String policy(Standing standing) {
        Quota quota = standing.charge().quota();
        String named = '"' + standing.limit().name() + "\";q=" + quota.count();
        if (quota.isInFlight()) {
            return named + ";qu=\"concurrent-requests\"";
        }
        Period period = quota.period();
        long window = quota.algorithm() == Algorithm.FIXED_WINDOW
                ? period.windowEnd(standing.time()) - period.windowStart(standing.time())
                : period.micros();
        return named + (standing.limit().cost() instanceof Cost.RequestBytes ? ";qu=\"content-bytes\"" : "") + ";w="
                + Waits.seconds(window);
    }

    private static String state(Standing standing) {
        return '"' + standing.limit().name() + "\";r=" + standing.reading().remaining() + ";t="
                + Waits.seconds(Waits.toldMicros(standing));
    }
}
