package dev.sluice.internal.response;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.request.UncountableRequestException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * An answer that the gateway gives in the upstream's place, with an RFC 9457 body.
 *
 * @param headers those that the status calls for
 */
public record Refusal(HttpStatus status, Map<String, String> headers, Map<String, Object> body) {

    private static final String QUOTA_EXCEEDED = "https://iana.org/assignments/http-problem-types#quota-exceeded";
    private static final String ABNORMAL_USAGE =
            "https://iana.org/assignments/http-problem-types#abnormal-usage-detected";

    private static final String REDUCED_CAPACITY =
            "https://iana.org/assignments/http-problem-types#temporary-reduced-capacity";

    /** A shed request is told to wait for a random time up to this, so that its like do not all come back together. */
    private static final int MAX_SHED_SECONDS = 5;

    private static final String SHOULD_RETRY = "x-should-retry";

    /** The longest wait that an SDK is left to sleep through. */
    private static final long MAX_RETRY_SECONDS = 60;

    /** The answer to any decision of the limits but an admission. */
    public static Refusal of(Decision decision, Instant now) {
        if (decision instanceof Decision.Refused refused) {
            return of(refused);
        }
        if (decision instanceof Decision.Shed) {
            return shed();
        }
        if (decision instanceof Decision.Blocked blocked) {
            return blocked(blocked.block().target().kind(), blocked.block().until(), now);
        }
        return decision instanceof Decision.Rejected rejected
                ? of(rejected.rejection())
                : unavailable(((Decision.Unavailable) decision).why());
    }

    public static Refusal of(Decision.Refused refused) {
        LimitStatus binding = refused.binding();
        long wait = Waits.seconds(binding.reading().waitMicros());
        Map<String, Object> body = body(QUOTA_EXCEEDED, HttpStatus.TOO_MANY_REQUESTS, detail(binding, wait));
        if (binding.charge().quota().isBudget() && binding.isSpent()) {
            body.put("error", error("insufficient_quota", detail(binding, wait)));
        }
        body.put(
                "violated-policies",
                refused.violated().stream().map(status -> status.limit().name()).toList());
        if (binding.needsCredit()) {
            return new Refusal(HttpStatus.TOO_MANY_REQUESTS, Map.of(SHOULD_RETRY, "false"), body);
        }
        body.put("retry-after", wait);
        String told = Long.toString(Waits.seconds(Waits.toldMicros(binding)));
        boolean canHelp =
                refused.violated().stream().allMatch(status -> status.charge().canEverFit());
        return new Refusal(
                HttpStatus.TOO_MANY_REQUESTS,
                canHelp
                        ? Map.of(HttpHeaders.RETRY_AFTER, told)
                        : Map.of(HttpHeaders.RETRY_AFTER, told, SHOULD_RETRY, "false"),
                body);
    }

    /** The answer to a blocked caller, which leaves out the operator's reason. */
    private static Refusal blocked(String what, Instant until, Instant now) {
        long wait = Math.max(1, ChronoUnit.MICROS.between(now, until));
        Map<String, Object> body =
                body(ABNORMAL_USAGE, HttpStatus.TOO_MANY_REQUESTS, "This " + what + " is blocked until " + until + ".");
        body.put("blocked-until", until.toString());
        body.put("retry-after", Waits.seconds(wait));
        String told = Long.toString(Waits.seconds(Math.min(wait, Waits.MAX_MICROS)));
        return new Refusal(HttpStatus.TOO_MANY_REQUESTS, Map.of(HttpHeaders.RETRY_AFTER, told), body);
    }

    private static Refusal shed() {
        int wait = ThreadLocalRandom.current().nextInt(MAX_SHED_SECONDS) + 1;
        Map<String, Object> body = body(
                REDUCED_CAPACITY,
                HttpStatus.SERVICE_UNAVAILABLE,
                "The service is overloaded just now. This request did not reach it, and spent no quota.");
        body.put("retry-after", wait);
        return new Refusal(
                HttpStatus.SERVICE_UNAVAILABLE, Map.of(HttpHeaders.RETRY_AFTER, Integer.toString(wait)), body);
    }

    public static Refusal uncountable(UncountableRequestException why) {
        return of(Rejection.of(why));
    }

    public static Refusal of(Rejection why) {
        HttpStatus status = HttpStatus.valueOf(why.status());
        Map<String, String> headers = switch (status) {
            case UNAUTHORIZED -> Map.of(HttpHeaders.WWW_AUTHENTICATE, "Bearer");
            // A body that was given up on cannot be told from the next request.
            case REQUEST_TIMEOUT -> Map.of(HttpHeaders.CONNECTION, "close");
            case UPGRADE_REQUIRED -> Map.of(HttpHeaders.UPGRADE, "HTTP/1.1", HttpHeaders.CONNECTION, "upgrade");
            case TOO_MANY_REQUESTS, SERVICE_UNAVAILABLE -> Map.of(HttpHeaders.RETRY_AFTER, "1");
            default -> Map.of();
        };
        return plain(status, headers, why.detail());
    }

    public static Refusal unavailable(String detail) {
        return plain(HttpStatus.SERVICE_UNAVAILABLE, Map.of(HttpHeaders.RETRY_AFTER, "1"), detail);
    }

    public Refusal {
        if (Long.parseLong(headers.getOrDefault(HttpHeaders.RETRY_AFTER, "0")) > MAX_RETRY_SECONDS) {
            headers = new HashMap<>(headers);
            headers.put(SHOULD_RETRY, "false");
        }
    }

    public String detail() {
        return String.valueOf(body.get("detail"));
    }

    /** Its kind, in the word that the SDKs of model APIs know. */
    public String code() {
        return String.valueOf(((Map<?, ?>) requireNonNull(body.get("error"))).get("code"));
    }

    public Mono<Void> send(ServerWebExchange exchange) {
        headers.forEach(exchange.getResponse().getHeaders()::set);
        Cors.expose(headers.keySet(), exchange);
        return JsonResponse.send(exchange, status, MediaType.APPLICATION_PROBLEM_JSON, body);
    }

    private static String detail(LimitStatus binding, long wait) {
        Quota quota = binding.charge().quota();
        String allows = "The limit \"" + binding.limit().name() + "\" allows ";
        if (binding.needsCredit()) {
            return "More credit is needed. " + allows + binding.limit().inWords()
                    + (binding.charge().canEverFit() || quota.capacity() == 0
                            ? ", and too little of that is left for this request."
                            : ", which is too little for this request.");
        }
        if (quota.capacity() == 0) {
            return allows + "no requests. Waiting will not help.";
        }
        String again = "Try again in " + wait + (wait == 1 ? " second" : " seconds");
        if (binding.isHeldBack()) {
            return "The limit \"" + binding.limit().name() + "\" is "
                    + (binding.limit().pauseOn().isEmpty()
                            ? "waited for by others"
                            : binding.limit().waits() ? "paused, or waited for by others" : "paused")
                    + ". " + again + ".";
        }
        if (quota.isInFlight()) {
            return allows + binding.limit().inWords() + ". " + again
                    + ", though when a place comes free cannot be known.";
        }
        String rate = allows + binding.limit().inWords();
        if (quota.algorithm() == Algorithm.LEAKY_BUCKET) {
            return rate + ", and its queue is full. " + again + ".";
        }
        rate += quota.capacity() == quota.count() ? ". " : ", up to " + quota.capacity() + " at once. ";
        rate += binding.waitsForReserves() ? "Requests that are still running have reserved what is left. " : "";
        return binding.charge().canEverFit()
                ? rate + again + "."
                : rate + "This request costs "
                        + binding.limit().cost().inWords(binding.charge().cost())
                        + ", which can never fit. Waiting will not help.";
    }

    public static Refusal plain(HttpStatus status, Map<String, String> headers, String detail) {
        return new Refusal(status, headers, body("about:blank", status, detail));
    }

    private static Map<String, Object> body(String type, HttpStatus status, String detail) {
        Map<String, Object> body = new LinkedHashMap<>();
        body.put("type", type);
        body.put("title", status.getReasonPhrase());
        body.put("status", status.value());
        body.put("detail", detail);
        // The SDKs of model APIs look for these.
        body.put("message", detail);
        body.put(
                "error",
                error(
                        status == HttpStatus.TOO_MANY_REQUESTS
                                ? "rate_limit_exceeded"
                                : status.name().toLowerCase(Locale.ROOT),
                        detail));
        return body;
    }

    private static Map<String, String> error(String code, String message) {
        return new TreeMap<>(Map.of("message", message, "type", code, "code", code));
    }
}
