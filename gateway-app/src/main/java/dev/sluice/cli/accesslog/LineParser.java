package dev.sluice.cli.accesslog;

import dev.sluice.cli.accesslog.Entry.Passage;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.request.Caller;
import java.time.DateTimeException;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads one line. Each says its own format, so that a file may mix them. It is for one thread. */
final class LineParser {
    private static final Pattern ALB = Pattern.compile("(https?|h2|grpcs|wss?) \\d{4}-");
    private static final Pattern BRACKETED_TIME = Pattern.compile("\\[(\\d\\d?/\\w{3}/\\d{4}:|\\d{4}-\\d\\d-\\d\\dT)");
    private static final Pattern END_OF_REQUEST = Pattern.compile("\" (\\d{3}|-)( |$)");
    private static final DateTimeFormatter COMMON_TIME = new DateTimeFormatterBuilder()
            .parseCaseInsensitive()
            .appendPattern("d/MMM/yyyy:HH:mm:ss[.SSS][ Z]")
            .parseDefaulting(ChronoField.OFFSET_SECONDS, 0)
            .toFormatter(Locale.ENGLISH);
    private static final List<Layer> ALL_LAYERS = List.of(Layer.values());
    private static final List<Layer> OF_A_PREFLIGHT = List.of(Layer.IP, Layer.ENDPOINT);
    private static final long NO_TIME = -1;
    private static final long END_OF_TIME = TimeUnit.DAYS.toMicros(200 * 365);

    private final Matcher albStart = ALB.matcher("");
    private final Matcher bracketedTime = BRACKETED_TIME.matcher("");
    private final Matcher endOfRequest = END_OF_REQUEST.matcher("");
    private final Clients clients;
    private final boolean keepsUserAgents;
    private final Memo<Long> seconds = new Memo<>(LineParser::timeOf);

    LineParser(Clients clients, boolean keepsUserAgents) {
        this.clients = clients;
        this.keepsUserAgents = keepsUserAgents;
    }

    /** The request on a line; null if the line lacks a client or a time. */
    @Nullable
    Entry parse(String line) {
        if (line.startsWith("{")) {
            return sluice(line);
        }
        if (albStart.reset(line).lookingAt()) {
            return alb(new LineFields(line, 0));
        }
        Matcher time = bracketedTime.reset(line);
        for (int at = line.indexOf('['); at >= 0; at = line.indexOf('[', at + 1)) {
            if (time.region(at, line.length()).lookingAt()) {
                return at == 0 ? envoy(new LineFields(line, 0)) : common(line, at);
            }
        }
        return null;
    }

    /**
     * Reads the common format and those that extend it. After the request come status and bytes; then referrer and user
     * agent; then X-Forwarded-For, or ingress-nginx's length and time.
     */
    private @Nullable Entry common(String line, int timeStart) {
        int timeEnd = line.indexOf(']', timeStart);
        if (timeEnd < 0) {
            return null;
        }
        long time = seconds.get(line.substring(timeStart + 1, timeEnd));
        int quote = line.indexOf('"', timeEnd);
        Matcher end = endOfRequest.reset(line);
        int closing = quote >= 0 && end.find(quote + 1) ? end.start() : line.length();
        LineFields rest = new LineFields(line, closing + 1);
        Format format = rest.size() < 4
                ? Format.COMMON
                : rest.size() > 8 && rest.isNumber(4) && rest.isNumber(5) ? Format.INGRESS_NGINX : Format.COMBINED;
        double duration = format == Format.INGRESS_NGINX ? rest.number(5) : 0;
        String client = clientIn(line.substring(0, timeStart));
        ClientAddress address = clients.of(client);
        if (format == Format.COMBINED && address != null && address.proxy()) {
            address = clients.of(rest.get(4) + "," + client);
        }
        // NGINX logs the time of the end.
        long start = time == NO_TIME ? time : time - TimeUnit.SECONDS.toMicros((long) duration);
        return entry(
                format,
                start,
                address,
                quote < 0 ? "" : line.substring(quote + 1, closing),
                rest.number(0),
                duration,
                0,
                rest.get(3));
    }

    /** The client stands before the first dash, behind any virtual host or prefix of a log collector. */
    private static String clientIn(String head) {
        String[] words = head.replace(", ", ",").strip().split(" ", -1);
        for (int i = 1; i < words.length && words.length > 3; i++) {
            if (words[i].equals("-")) {
                return words[i - 1];
            }
        }
        // Otherwise another program's syslog lines would all come from one host called Jan.
        return words.length <= 3 || words[0].matches("[\\d.]+|.*:.*") ? words[0] : "";
    }

    /** Reads Envoy's format, whose only client is X-Forwarded-For. Istio has more fields before the bytes received. */
    private @Nullable Entry envoy(LineFields fields) {
        int received = 4;
        while (received < fields.size() && !(fields.isNumber(received) && fields.isNumber(received + 1))) {
            received++;
        }
        return entry(
                Format.ENVOY,
                timeOf(fields.get(0)),
                clients.of(fields.get(received + 4)),
                fields.get(1),
                fields.number(2),
                fields.number(received + 2) / 1000,
                (long) fields.number(received),
                fields.get(received + 5));
    }

    /**
     * Reads the format of AWS's Application Load Balancer. Field 21 is when the request came; the oldest logs have only
     * when it was answered.
     */
    private @Nullable Entry alb(LineFields fields) {
        long created = timeOf(fields.get(21));
        String client = fields.get(3);
        return entry(
                Format.ALB,
                created == NO_TIME ? timeOf(fields.get(1)) : created,
                clients.of(client.substring(0, Math.max(0, client.lastIndexOf(':')))),
                fields.get(12),
                fields.number(8),
                fields.number(5) + fields.number(6) + fields.number(7),
                0,
                fields.get(13));
    }

    private @Nullable Entry entry(
            Format format,
            long time,
            @Nullable ClientAddress address,
            String requestLine,
            double status,
            double duration,
            long bytes,
            String userAgent) {
        if (time < 0 || address == null) {
            return null;
        }
        RequestLine request = RequestLine.of(requestLine);
        return new Entry(
                format,
                time,
                address,
                request.method(),
                request.target(),
                (int) status,
                micros(duration),
                bytes,
                keepsUserAgents && !userAgent.equals("-") ? userAgent : null,
                Caller.ANONYMOUS,
                null,
                request.method().equals("OPTIONS") ? OF_A_PREFLIGHT : ALL_LAYERS,
                Passage.USUAL);
    }

    private @Nullable Entry sluice(String line) {
        try {
            JsonNode json = JsonMapper.shared().readTree(line);
            long time = timeOf(json.path("time").asString(""));
            ClientAddress address = clients.of(json.path("address").asString(""));
            if (time == NO_TIME || address == null) {
                return null;
            }
            int status = json.path("status").asInt(0);
            String outcome = json.path("outcome").asString("");
            String named = outcome.isEmpty() || outcome.equals("blocked")
                    ? ""
                    : json.path("layers").stringValue(null);
            // Whether a plan's layer asks for a key is for the policy that is replayed to say.
            boolean lackedAKey = status == 401 && (named == null || named.contains(Layer.KEY.toString()));
            Passage passage = switch (outcome) {
                case "refused" -> Passage.REFUSED;
                case "shed" -> Passage.SHED;
                case "rejected" -> lackedAKey ? Passage.USUAL : Passage.TURNED_AWAY;
                default -> Passage.USUAL;
            };
            RequestLine request = RequestLine.of(
                    json.path("method").asString("") + " " + json.path("path").asString(""));
            Caller caller = new Caller(
                    json.path("tenant").stringValue(null),
                    json.path("plan").asString(Caller.ANONYMOUS_PLAN),
                    json.path("key").stringValue(null),
                    null,
                    json.has("time_zone")
                            ? Alignment.zoneOf(json.path("time_zone").asString(""))
                            : null,
                    json.has("billing_day")
                            ? Alignment.billingDayOf(json.path("billing_day").asString(""))
                            : null);
            return new Entry(
                    Format.SLUICE,
                    time,
                    address,
                    request.method(),
                    request.target(),
                    status,
                    micros(json.path("duration_ms").asDouble(0) / 1000),
                    Math.max(0, json.path("request_bytes").asLong(0)),
                    null,
                    caller.equals(Caller.ANONYMOUS) ? Caller.ANONYMOUS : caller,
                    usageIn(json),
                    named == null
                            ? ALL_LAYERS
                            : ALL_LAYERS.stream()
                                    .filter(layer -> named.contains(layer.toString()))
                                    .toList(),
                    passage);
        } catch (JacksonException e) {
            return null;
        }
    }

    private static RequestOutcome.@Nullable Usage usageIn(JsonNode line) {
        if (!line.has("model") && !line.has("input_estimate")) {
            return null;
        }
        ToLongFunction<String> count =
                name -> Math.max(0, Math.min(line.path(name).asLong(0), Rate.LARGEST_COUNT));
        ModelCall call = new ModelCall(
                line.path("model").stringValue(null),
                false,
                count.applyAsLong("input_estimate"),
                line.has("output_cap") ? count.applyAsLong("output_cap") : ModelCall.NO_CAP,
                !line.has("input_estimate"));
        TokenUsage tokens = !line.has("input_tokens")
                ? null
                : new TokenUsage(
                        count.applyAsLong("input_tokens"),
                        count.applyAsLong("cached_input_tokens"),
                        count.applyAsLong("cache_write_tokens"),
                        count.applyAsLong("output_tokens"));
        return new RequestOutcome.Usage(call, tokens, Map.of(), true);
    }

    private static long micros(double seconds) {
        return Math.round(Math.max(0, Math.min(seconds, 1e7)) * 1e6);
    }

    private static long timeOf(String text) {
        if (text.length() < 19) {
            return NO_TIME;
        }
        try {
            OffsetDateTime time = OffsetDateTime.parse(
                    text, text.charAt(4) == '-' ? DateTimeFormatter.ISO_OFFSET_DATE_TIME : COMMON_TIME);
            long micros = TimeUnit.SECONDS.toMicros(time.toEpochSecond()) + time.getNano() / 1000;
            return micros >= 0 && micros < END_OF_TIME ? micros : NO_TIME;
        } catch (DateTimeException e) {
            return NO_TIME;
        }
    }
}
