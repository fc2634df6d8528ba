package dev.sluice.internal.response;

import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Cost;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.TimeUnit;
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

    private static final List<String> PLAIN = List.of("RateLimit-Limit", "RateLimit-Remaining", "RateLimit-Reset");
    private static final List<String> X_PLAIN =
            PLAIN.stream().map(name -> "X-" + name).toList();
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
    public void write(List<LimitStatus> statuses, ServerWebExchange exchange) {
        HttpHeaders headers = exchange.getResponse().getHeaders();
        if (write(statuses, headers) && Cors.isCrossOrigin(exchange)) {
            Cors.expose(
                    Stream.of(PLAIN, X_PLAIN, List.of(POLICIES, STATES), OpenAiHeaders.NAMES)
                            .flatMap(List::stream)
                            .filter(headers::containsHeader)
                            .toList(),
                    exchange);
        }
    }

    /** Writes the headers of these statuses. False if there is nothing to show. */
    boolean write(List<LimitStatus> all, HttpHeaders headers) {
        List<LimitStatus> statuses = new ArrayList<>(all);
        statuses.removeIf(QuotaHeaders::isHidden);
        if (statuses.isEmpty()) {
            return false;
        }
        LimitStatus binding = LimitStatus.binding(statuses);
        UpstreamQuota theirs = UpstreamQuota.of(headers, binding.time() / Waits.SECOND);
        if (theirs != null && theirs.remaining() < binding.requestsLeft()) {
            Long reset = theirs.reset();
            writePlain(
                    headers,
                    theirs.family(),
                    theirs.limit(),
                    theirs.remaining(),
                    reset == null ? null : TimeUnit.SECONDS.toMicros(Math.min(reset, Integer.MAX_VALUE)),
                    binding.time());
        } else {
            writePlain(
                    headers,
                    null,
                    binding.charge().quota().capacity(),
                    binding.reading().remaining(),
                    Waits.hasATime(binding) ? Waits.toldMicros(binding) : null,
                    binding.time());
        }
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
    private void writePlain(
            HttpHeaders headers,
            @Nullable HeaderFamily source,
            @Nullable Long limit,
            long remaining,
            @Nullable Long resetMicros,
            long now) {
        if (families.contains(HeaderFamily.RATELIMIT) && source != HeaderFamily.RATELIMIT) {
            set(headers, PLAIN, limit, remaining, resetMicros == null ? null : Waits.seconds(resetMicros));
        }
        if (families.contains(HeaderFamily.X_RATELIMIT) && source != HeaderFamily.X_RATELIMIT) {
            set(headers, X_PLAIN, limit, remaining, resetMicros == null ? null : Waits.seconds(now + resetMicros));
        }
    }

    private static void set(HttpHeaders headers, List<String> names, @Nullable Long... values) {
        for (int i = 0; i < values.length; i++) {
            Long value = values[i];
            if (value == null) {
                headers.remove(names.get(i));
            } else {
                headers.set(names.get(i), value.toString());
            }
        }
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
        if (status.limit().cost() instanceof Cost.RequestBytes) {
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
