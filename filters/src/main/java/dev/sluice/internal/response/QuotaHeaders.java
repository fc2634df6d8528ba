package dev.sluice.internal.response;

import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Placeholder;
import dev.sluice.internal.policy.ResponseFormat;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;

/** Writes where a request stands with its limits. */
public final class QuotaHeaders {

    /** The largest integer of a structured field. */
    private static final long MAX_INTEGER = 999_999_999_999_999L;

    /** The most limits in a header. NGINX, for one, fails a response whose headers take over 4 KB. */
    private static final int MAX_LISTED = 16;

    private static final Map<Placeholder, String> PLAIN = plain("RateLimit-", Placeholder.RESET_IN);
    private static final Map<Placeholder, String> X_PLAIN = plain("X-RateLimit-", Placeholder.RESET_AT);
    private static final String POLICIES = "RateLimit-Policy";
    private static final String STATES = "RateLimit";

    private final Set<HeaderFamily> families = EnumSet.noneOf(HeaderFamily.class);

    private final boolean hasDefaults;

    /** Takes null for the default: every family, and {@code openai} only where a limit is about models. */
    public QuotaHeaders(@Nullable Set<HeaderFamily> families) {
        this.hasDefaults = families == null;
        this.families.addAll(families == null ? EnumSet.complementOf(EnumSet.of(HeaderFamily.OPENAI)) : families);
    }

    /**
     * Writes the headers. It takes in what the upstream says of its own quota, so it has to run just before the
     * response is committed.
     */
    public void write(List<LimitStatus> statuses, ResponseFormat format, ServerWebExchange exchange) {
        HttpHeaders headers = exchange.getResponse().getHeaders();
        Map<Placeholder, String> own = format.headers();
        if (write(statuses, own, headers) && Cors.isCrossOrigin(exchange)) {
            Stream<String> names = own != null
                    ? own.values().stream()
                    : Stream.of(PLAIN.values(), X_PLAIN.values(), List.of(POLICIES, STATES), OpenAiHeaders.NAMES)
                            .flatMap(Collection::stream);
            Cors.expose(names.filter(headers::containsHeader).toList(), exchange);
        }
    }

    /** Writes the headers of these statuses, under an API's own names if it has any. False if there is nothing to show. */
    boolean write(List<LimitStatus> all, @Nullable Map<Placeholder, String> own, HttpHeaders headers) {
        List<LimitStatus> statuses = new ArrayList<>(all);
        statuses.removeIf(QuotaHeaders::isHidden);
        if (statuses.isEmpty()) {
            return false;
        }
        LimitStatus binding = LimitStatus.binding(statuses);
        UpstreamQuota theirs = UpstreamQuota.of(headers, binding.time() / Waits.SECOND);
        UpstreamQuota tighter = theirs != null && theirs.remaining() < binding.requestsLeft() ? theirs : null;
        QuotaFigures figures = tighter == null ? QuotaFigures.of(binding) : QuotaFigures.of(tighter, binding.time());
        if (own != null) {
            String name = own.get(Placeholder.REMAINING);
            Long left = name == null ? null : UpstreamQuota.numberIn(headers.getFirst(name));
            // The API may still send these headers itself. They stay if they have less left.
            if (left == null || left >= binding.requestsLeft()) {
                figures.write(own, headers);
            }
            return true;
        }
        writePlain(figures, tighter == null ? null : tighter.family(), headers);
        if (families.contains(HeaderFamily.OPENAI) || (hasDefaults && anyIsAboutModels(statuses))) {
            OpenAiHeaders.write(statuses, headers);
        }
        if (families.contains(HeaderFamily.STRUCTURED)) {
            if (statuses.size() > MAX_LISTED) {
                statuses = statuses.stream()
                        .sorted(LimitStatus.TIGHTEST_FIRST)
                        .limit(MAX_LISTED)
                        .toList();
            }
            StringBuilder policies = list(statuses, QuotaHeaders::appendPolicy);
            StringBuilder states = list(statuses, QuotaHeaders::appendState);
            if (headers.containsHeader(STATES) || theirs != null) {
                UpstreamQuota.appendTo(policies, states, theirs, headers);
            }
            headers.set(POLICIES, policies.toString());
            headers.set(STATES, states.toString());
        }
        return true;
    }

    /**
     * Writes the two plain families, which tell of one quota. The family in which the upstream told of it stays as it
     * came.
     */
    private void writePlain(QuotaFigures figures, @Nullable HeaderFamily source, HttpHeaders headers) {
        if (families.contains(HeaderFamily.RATELIMIT) && source != HeaderFamily.RATELIMIT) {
            figures.write(PLAIN, headers);
        }
        if (families.contains(HeaderFamily.X_RATELIMIT) && source != HeaderFamily.X_RATELIMIT) {
            figures.write(X_PLAIN, headers);
        }
    }

    private static Map<Placeholder, String> plain(String prefix, Placeholder reset) {
        return new TreeMap<>(Map.of(
                Placeholder.LIMIT,
                prefix + "Limit",
                Placeholder.REMAINING,
                prefix + "Remaining",
                reset,
                prefix + "Reset"));
    }

    /** Whether a status stays out of the headers. */
    private static boolean isHidden(LimitStatus status) {
        return !status.refuses()
                && (status.charge().quota().shadow()
                        || status.limit().isMeter()
                        || status.limit().isHidden());
    }

    private static boolean anyIsAboutModels(List<LimitStatus> statuses) {
        for (LimitStatus status : statuses) {
            if (status.limit().needsModelCall()) {
                return true;
            }
        }
        return false;
    }

    private static StringBuilder list(List<LimitStatus> statuses, BiConsumer<LimitStatus, StringBuilder> parameters) {
        StringBuilder list = new StringBuilder(40 * statuses.size());
        for (LimitStatus status : statuses) {
            parameters.accept(
                    status,
                    list.append(list.isEmpty() ? "\"" : ", \"")
                            .append(status.limit().name())
                            .append('"'));
        }
        return list;
    }

    /**
     * Adds a limit to {@code RateLimit-Policy}. The draft has whole seconds only, so {@code 10/100ms} is published as
     * the same rate, 100 in 1 second.
     */
    private static void appendPolicy(LimitStatus status, StringBuilder item) {
        Quota quota = status.charge().quota();
        if (quota.isInFlight()) {
            item.append(";q=").append(quota.count()).append(";qu=\"concurrent-requests\"");
            return;
        }
        Period period = quota.period();
        long window = quota.algorithm() == Algorithm.FIXED_WINDOW
                ? period.windowEnd(status.time()) - period.windowStart(status.time())
                : period.micros();
        long windows = window % Waits.SECOND == 0
                ? 1
                : Waits.SECOND
                        / BigInteger.valueOf(window)
                                .gcd(BigInteger.valueOf(Waits.SECOND))
                                .longValue();
        item.append(";q=").append(Math.min(quota.count() * windows, MAX_INTEGER));
        if (status.limit().cost() instanceof Cost.Bytes) {
            item.append(";qu=\"content-bytes\"");
        } else if (status.limit().cost() instanceof Cost.PerToken cost) {
            item.append(
                    cost instanceof Cost.Money
                            ? ";qu=\"micro-" + cost.unit().toLowerCase(Locale.ROOT) + '"'
                            : ";qu=\"tokens\"");
        }
        if (!quota.isLifetime()) {
            item.append(";w=").append(Waits.seconds(window * windows));
        }
    }

    private static void appendState(LimitStatus status, StringBuilder item) {
        item.append(";r=").append(status.reading().remaining());
        if (Waits.hasATime(status)) {
            item.append(";t=").append(Waits.seconds(Waits.toldMicrosUntilMore(status)));
        }
    }
}
