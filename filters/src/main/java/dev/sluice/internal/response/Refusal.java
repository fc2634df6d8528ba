package dev.sluice.internal.response;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.policy.Placeholder;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.policy.Template;
import dev.sluice.internal.policy.Wording;
import dev.sluice.internal.request.UncountableRequestException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.MediaType;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * An answer that the gateway gives in the upstream's place.
 *
 * @param headers those that the status calls for
 * @param type the problem's type, of RFC 9457
 * @param code its kind, by default in the word that the SDKs of model APIs know
 * @param extensions the problem's further members
 * @param binding the limit that refuses; null if none does
 */
public record Refusal(
        HttpStatusCode status,
        Map<String, String> headers,
        String type,
        Object code,
        String detail,
        Map<String, Object> extensions,
        @Nullable LimitStatus binding) {

    public static final String VIOLATED = "violated-policies";

    private static final String PROBLEM_TYPES = "https://iana.org/assignments/http-problem-types#";
    private static final String RATE_LIMITED = "rate_limit_exceeded";
    private static final String WAIT = "retry-after";

    /** A shed request is told to wait for a random time up to this, so that its like do not all come back together. */
    private static final int MAX_SHED_SECONDS = 5;

    private static final String SHOULD_RETRY = "x-should-retry";

    /** The longest wait that an SDK is left to sleep through. */
    private static final long MAX_RETRY_SECONDS = 60;

    /** The member {@code error}, as the SDKs of model APIs read it. */
    record SdkError(Object code, String message, String type) {}

    public Refusal {
        if (Long.parseLong(headers.getOrDefault(HttpHeaders.RETRY_AFTER, "0")) > MAX_RETRY_SECONDS) {
            headers = new HashMap<>(headers);
            headers.put(SHOULD_RETRY, "false");
        }
    }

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
        List<LimitStatus> violated = refused.violated();
        LimitStatus binding = LimitStatus.binding(violated);
        Wording own = binding.limit().wording();
        Map<String, String> headers = new HashMap<>();
        Map<String, Object> extensions = new LinkedHashMap<>();
        List<String> names = new ArrayList<>(violated.size());
        boolean canWaitingHelp = !binding.needsCredit();
        for (LimitStatus status : violated) {
            names.add(status.limit().name());
            canWaitingHelp &= status.charge().canEverFit();
        }
        extensions.put(VIOLATED, names);
        if (!binding.needsCredit()) {
            extensions.put(WAIT, Waits.seconds(binding.reading().waitMicros()));
            headers.put(HttpHeaders.RETRY_AFTER, Long.toString(Waits.seconds(Waits.toldMicros(binding))));
        }
        if (!canWaitingHelp) {
            headers.put(SHOULD_RETRY, "false");
        }
        String usualCode =
                binding.charge().quota().isBudget() && binding.isSpent() ? "insufficient_quota" : RATE_LIMITED;
        return new Refusal(
                HttpStatusCode.valueOf(own.status()),
                headers,
                PROBLEM_TYPES + "quota-exceeded",
                requireNonNullElse(own.code(), usualCode),
                RefusalDetail.of(binding),
                extensions,
                binding);
    }

    /** The answer to a blocked caller, which leaves out the operator's reason. */
    private static Refusal blocked(String what, Instant until, Instant now) {
        long wait = Math.max(1, ChronoUnit.MICROS.between(now, until));
        return new Refusal(
                HttpStatus.TOO_MANY_REQUESTS,
                Map.of(HttpHeaders.RETRY_AFTER, Long.toString(Waits.seconds(Math.min(wait, Waits.MAX_MICROS)))),
                PROBLEM_TYPES + "abnormal-usage-detected",
                RATE_LIMITED,
                "This " + what + " is blocked until " + until + ".",
                new TreeMap<>(Map.of("blocked-until", until.toString(), WAIT, Waits.seconds(wait))),
                null);
    }

    private static Refusal shed() {
        int wait = ThreadLocalRandom.current().nextInt(MAX_SHED_SECONDS) + 1;
        return new Refusal(
                HttpStatus.SERVICE_UNAVAILABLE,
                Map.of(HttpHeaders.RETRY_AFTER, Integer.toString(wait)),
                PROBLEM_TYPES + "temporary-reduced-capacity",
                codeOf(HttpStatus.SERVICE_UNAVAILABLE),
                "The service is overloaded just now. This request did not reach it, and spent no quota.",
                Map.of(WAIT, wait),
                null);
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

    public static Refusal plain(HttpStatus status, Map<String, String> headers, String detail) {
        return new Refusal(status, headers, "about:blank", codeOf(status), detail, Map.of(), null);
    }

    private static String codeOf(HttpStatus status) {
        return status == HttpStatus.TOO_MANY_REQUESTS
                ? RATE_LIMITED
                : status.name().toLowerCase(Locale.ROOT);
    }

    /** The same with status 429 if a limit refuses, whichever status that has for an API's clients. */
    public Refusal forAWorker() {
        return binding == null
                ? this
                : new Refusal(HttpStatus.TOO_MANY_REQUESTS, headers, type, code, detail, extensions, binding);
    }

    /** What its client is told: the limit's own message, or else the detail. */
    public String message() {
        Template own = binding == null ? null : binding.limit().wording().message();
        return own == null ? detail : Objects.toString(own.fill(placeholder -> valueOf(placeholder, detail, null)), "");
    }

    /** Its body as RFC 9457 has it. */
    public Map<String, Object> problem() {
        Map<String, Object> body = members();
        body.putAll(extensions);
        return body;
    }

    private Map<String, Object> members() {
        Map<String, Object> body = new LinkedHashMap<>();
        body.put("type", type);
        body.put("title", title());
        body.put("status", status.value());
        body.put("detail", message());
        return body;
    }

    /** The same with the fields that the SDKs of model APIs look for. */
    Map<String, Object> body() {
        Map<String, Object> body = members();
        String message = message();
        body.put("message", message);
        body.put("error", new SdkError(code, message, code.toString()));
        body.putAll(extensions);
        return body;
    }

    /** Its body in an API's format. */
    public Object body(ResponseFormat format, @Nullable String requestId) {
        Template own = format.body();
        return own == null
                ? body()
                : requireNonNull(own.fill(placeholder -> valueOf(placeholder, message(), requestId)));
    }

    public static MediaType contentTypeOf(ResponseFormat format) {
        return format.body() == null ? MediaType.APPLICATION_PROBLEM_JSON : MediaType.APPLICATION_JSON;
    }

    /** Answers a client of the API. */
    public Mono<Void> send(ServerWebExchange exchange) {
        ResponseFormat format = RefusalContext.formatOf(exchange);
        String requestId = format.body() == null
                ? null
                : exchange.<RefusalContext>getRequiredAttribute(RefusalContext.ATTRIBUTE)
                        .requestId();
        return send(exchange, status, contentTypeOf(format), body(format, requestId));
    }

    /** Answers a caller of the admin API. */
    public Mono<Void> sendProblem(ServerWebExchange exchange) {
        return send(exchange, status, MediaType.APPLICATION_PROBLEM_JSON, problem());
    }

    /** Sends its headers with any status and body. */
    public Mono<Void> send(ServerWebExchange exchange, HttpStatusCode sent, MediaType contentType, Object body) {
        RefusalContext context = exchange.getAttribute(RefusalContext.ATTRIBUTE);
        if (context != null) {
            context.refused();
        }
        headers.forEach(exchange.getResponse().getHeaders()::set);
        Cors.expose(headers.keySet(), exchange);
        return JsonResponse.send(exchange, sent, contentType, body);
    }

    private String title() {
        return (status instanceof HttpStatus known ? known : HttpStatus.TOO_MANY_REQUESTS).getReasonPhrase();
    }

    private @Nullable Object valueOf(Placeholder placeholder, String text, @Nullable String requestId) {
        return switch (placeholder) {
            case CODE -> code;
            case DETAIL -> text;
            case STATUS -> status.value();
            case TITLE -> title();
            case REQUEST_ID -> requestId;
            case RETRY_AFTER ->
                headers.containsKey(HttpHeaders.RETRY_AFTER)
                        ? extensions.getOrDefault(WAIT, Long.valueOf(headers.get(HttpHeaders.RETRY_AFTER)))
                        : null;
            default -> binding == null ? null : QuotaFigures.of(binding).get(placeholder);
        };
    }
}
