package dev.sluice.internal.response;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Division;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * The tightest quota that an upstream's response tells of.
 *
 * @param limit null if it does not say
 * @param reset seconds from now; null if it does not say
 */
record UpstreamQuota(
        HeaderFamily family,
        @Nullable Long limit,
        long remaining,
        @Nullable Long reset) {

    private static final Pattern NUMBER = Pattern.compile("^\\s*+(\\d{1,15}+)");
    private static final Pattern PARAMETER = Pattern.compile("(?:^|[;,]) *+([a-z]++)=(\\d{1,15}+)");
    private static final Pattern ITEM = Pattern.compile(
            "(?:^|,)\\s*+((\"[ !#-\\[\\]-~]*+\"|[A-Za-z][\\w.-]*+)(?:; *+[a-z][\\w.-]*+=(?:\"[ !#-\\[\\]-~]*+\"|[\\w:+/=.-]++))++)\\s*+(?=,|$)");
    /** The smallest reset that is read as a Unix time, since nobody has to wait 31 years. */
    private static final long UNIX_TIMES = 1_000_000_000;

    /** The quota in a response's headers; null if they tell of none. */
    static @Nullable UpstreamQuota of(HttpHeaders headers, long unixSeconds) {
        if (!headers.containsHeader("RateLimit-Remaining")
                && !headers.containsHeader("X-RateLimit-Remaining")
                && !headers.containsHeader("RateLimit")) {
            return null;
        }
        return Stream.concat(
                        Stream.of(
                                plain(HeaderFamily.X_RATELIMIT, "X-RateLimit-", headers, unixSeconds),
                                plain(HeaderFamily.RATELIMIT, "RateLimit-", headers, unixSeconds),
                                of(String.join(",", headers.getOrEmpty("RateLimit")), "remaining", "reset", "limit")),
                        states(headers).stream().map(item -> structured(item, items(headers, "RateLimit-Policy"))))
                .filter(Objects::nonNull)
                .min(Comparator.comparingLong(UpstreamQuota::remaining))
                .orElse(null);
    }

    /** Adds the upstream's own items to the structured lists or, if it sent none, its tightest quota as "upstream". */
    static void appendTo(
            StringBuilder policies, StringBuilder states, @Nullable UpstreamQuota tightest, HttpHeaders headers) {
        List<String> own = states(headers);
        if (own.isEmpty() && tightest != null) {
            policies.append(tightest.limit == null ? "" : ", \"upstream\";q=" + tightest.limit);
            states.append(", \"upstream\";r=")
                    .append(tightest.remaining)
                    .append(tightest.reset == null ? "" : ";t=" + tightest.reset);
        }
        own.forEach(item -> states.append(", ").append(item));
        items(headers, "RateLimit-Policy").forEach(item -> policies.append(", ").append(item));
    }

    /** The items of {@code RateLimit}. Some servers write {@code a} and {@code w} for {@code r} and {@code t}. */
    private static List<String> states(HttpHeaders headers) {
        return items(headers, "RateLimit").stream()
                .map(item -> item.matches(".*; *r=.*")
                        ? item
                        : item.replaceFirst("; *a=", ";r=").replaceFirst("; *w=", ";t="))
                .toList();
    }

    /** The well-formed items of a structured list. One of any other form would make clients drop the whole list. */
    private static List<String> items(HttpHeaders headers, String name) {
        return ITEM.matcher(String.join(",", headers.getOrEmpty(name)))
                .results()
                .map(item -> item.group(1))
                .toList();
    }

    private static @Nullable UpstreamQuota plain(HeaderFamily family, String prefix, HttpHeaders headers, long now) {
        Long remaining = numberIn(headers.getFirst(prefix + "Remaining"));
        Long reset = numberIn(headers.getFirst(prefix + "Reset"));
        if (reset != null && reset >= UNIX_TIMES) {
            reset = Math.max(0, (reset >= UNIX_TIMES * 1000 ? Division.up(reset, 1000) : reset) - now);
        }
        return remaining == null
                ? null
                : new UpstreamQuota(family, numberIn(headers.getFirst(prefix + "Limit")), remaining, reset);
    }

    /**
     * The quota in one item, if it counts requests. A quota of bytes or of concurrent requests says nothing of how many
     * requests are left.
     */
    private static @Nullable UpstreamQuota structured(String item, List<String> policies) {
        String name = item.substring(0, item.indexOf(';') + 1);
        String both = item
                + policies.stream()
                        .filter(policy -> policy.startsWith(name))
                        .findFirst()
                        .map(policy -> "," + policy)
                        .orElse("");
        return both.matches(".*; *qu=\"(?!requests\").*") ? null : of(both, "r", "t", "q");
    }

    /** The quota in parameters of these names. Drafts before the eighth spelt them out, in one dictionary. */
    private static @Nullable UpstreamQuota of(String text, String remaining, String reset, String limit) {
        Map<String, Long> numbers = new HashMap<>();
        PARAMETER.matcher(text).results().forEach(found -> numbers.put(found.group(1), Long.valueOf(found.group(2))));
        Long left = numbers.get(remaining);
        return left == null
                ? null
                : new UpstreamQuota(HeaderFamily.STRUCTURED, numbers.get(limit), left, numbers.get(reset));
    }

    static @Nullable Long numberIn(@Nullable String text) {
        Matcher number = NUMBER.matcher(requireNonNullElse(text, ""));
        return number.find() ? Long.valueOf(number.group(1)) : null;
    }
}
