package dev.sluice.cli.accesslog;

import dev.sluice.cli.accesslog.Entry.Passage;
import dev.sluice.cli.accesslog.Format.Fact;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.request.Caller;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Makes a request of a line's fields, whatever its format. It is for one thread. */
final class EntryReader {

    private static final List<Layer> OF_A_PREFLIGHT = List.of(Layer.IP, Layer.ENDPOINT);
    private static final long MAX_DURATION = TimeUnit.DAYS.toMicros(100);
    private static final long SECOND = 1_000_000;
    private static final List<Map.Entry<Field, Double>> MICROS_IN = List.of(
            Map.entry(Field.DURATION_S, 1e6),
            Map.entry(Field.DURATION_MS, 1e3),
            Map.entry(Field.DURATION_US, 1.0),
            Map.entry(Field.DURATION_NS, 1e-3));

    private final Clients clients;
    private final boolean keepsUserAgents;
    private final Memo<Long> wholeSeconds = new Memo<>(Times::of);
    private Format latest = new Format("", 0);

    EntryReader(Clients clients, boolean keepsUserAgents) {
        this.clients = clients;
        this.keepsUserAgents = keepsUserAgents;
    }

    Line read(String format, Map<Field, String> fields) {
        long start = timeOf(fields.get(Field.START_TIME));
        long end = timeOf(fields.get(Field.TIME));
        String peer = valueOf(Field.CLIENT, fields);
        String hops = hopsIn(fields, peer);
        if (start == Times.NONE && end == Times.NONE) {
            return Line.Other.UNKNOWN;
        }
        ClientAddress address = hops.isEmpty() ? null : clients.of(hops);
        if (address == null || (peer.isEmpty() && Clients.isName(address))) {
            return hops.isEmpty() ? Line.Other.WITHOUT_A_CLIENT : Line.Other.UNKNOWN;
        }
        long duration = durationIn(fields, start, end);
        boolean hasFractions = Times.hasFractions(valueOf(start == Times.NONE ? Field.TIME : Field.START_TIME, fields));
        RequestLine request = RequestLine.of(requestLineIn(fields));
        String agent = keepsUserAgents ? valueOf(Field.USER_AGENT, fields) : "";
        return new Entry(
                formatOf(format, fields, duration >= 0, hasFractions, ignoresHops(fields, hops, peer)),
                start != Times.NONE ? start : end - Math.max(0, hasFractions ? duration : duration / SECOND * SECOND),
                address,
                request.method(),
                request.target(),
                (int) numberOf(valueOf(Field.STATUS, fields)),
                Math.max(0, duration),
                (long) numberOf(valueOf(Field.REQUEST_BYTES, fields)),
                agent.isEmpty() ? null : agent,
                Caller.ANONYMOUS,
                null,
                request.method().equals("OPTIONS") ? OF_A_PREFLIGHT : Entry.ALL_LAYERS,
                Passage.USUAL,
                null);
    }

    /** The hops, with the nearest last. What the peer says of those before it counts only if it is a proxy. */
    private String hopsIn(Map<Field, String> fields, String peer) {
        String hops = valueOf(Field.HOPS, fields);
        String forwarded = valueOf(Field.FORWARDED_FOR, fields);
        if (!hops.isEmpty() && clients.isAddress(hops)) {
            return hops;
        }
        if (peer.isEmpty() || peer.equals("unix:")) {
            return hops.isEmpty() ? forwarded : hops;
        }
        ClientAddress nearest = forwarded.isEmpty() ? null : clients.of(peer);
        if (nearest == null || !nearest.proxy()) {
            return peer;
        }
        return Clients.isName(nearest) && clients.isAddress(forwarded) ? forwarded : forwarded + "," + peer;
    }

    private static boolean ignoresHops(Map<Field, String> fields, String hops, String peer) {
        String forwarded = valueOf(Field.FORWARDED_FOR, fields);
        return !forwarded.isEmpty() && hops.equals(peer) && !forwarded.contains(peer);
    }

    private static String requestLineIn(Map<Field, String> fields) {
        if (!fields.containsKey(Field.METHOD)
                || !(fields.containsKey(Field.PATH) || fields.containsKey(Field.BARE_PATH))
                || (!fields.containsKey(Field.PATH)
                        && fields.containsKey(Field.REQUEST)
                        && valueOf(Field.REQUEST, fields).contains(" "))) {
            String request = valueOf(Field.REQUEST, fields);
            // Some logs of JSON have only the path under this name.
            return request.startsWith("/") ? valueOf(Field.METHOD, fields) + " " + request : request;
        }
        String query = valueOf(Field.QUERY, fields);
        return valueOf(Field.METHOD, fields) + " "
                + (fields.containsKey(Field.PATH)
                        ? valueOf(Field.PATH, fields)
                        : withoutAMethod(valueOf(Field.BARE_PATH, fields))
                                + (query.isEmpty() || query.startsWith("?") ? "" : "?")
                                + query);
    }

    /** The route of an AWS HTTP API is written as {@code GET /pets}. */
    private static String withoutAMethod(String path) {
        return path.startsWith("/") ? path : path.replaceFirst("^[A-Z]+ (?=/)", "");
    }

    /** In microseconds; negative if the format has none. */
    private static long durationIn(Map<Field, String> fields, long start, long end) {
        for (Map.Entry<Field, Double> unit : MICROS_IN) {
            String text = fields.get(unit.getKey());
            if (text != null) {
                double sum = 0;
                for (String part : text.split(" ", -1)) {
                    // Google writes seconds with their unit.
                    sum += numberOf(
                            unit.getKey() == Field.DURATION_S && part.endsWith("s")
                                    ? part.substring(0, part.length() - 1)
                                    : part);
                }
                return Math.min(Math.round(sum * unit.getValue()), MAX_DURATION);
            }
        }
        return start == Times.NONE || end == Times.NONE ? -1 : Math.max(0, Math.min(end - start, MAX_DURATION));
    }

    /** Some servers leave out a fraction that is zero, so a format keeps its fractions once it has shown one. */
    private Format formatOf(
            String name, Map<Field, String> fields, boolean hasDuration, boolean hasFractions, boolean ignoresHops) {
        boolean isSame = latest.name().equals(name);
        int facts = Fact.QUERY.bitIf(fields.containsKey(Field.REQUEST)
                        || fields.containsKey(Field.PATH)
                        || fields.containsKey(Field.QUERY))
                | Fact.STATUS.bitIf(fields.containsKey(Field.STATUS))
                | Fact.USER_AGENT.bitIf(fields.containsKey(Field.USER_AGENT))
                | Fact.REQUEST_BYTES.bitIf(fields.containsKey(Field.REQUEST_BYTES))
                | Fact.DURATION.bitIf(hasDuration)
                | Fact.IGNORED_HOPS.bitIf(ignoresHops)
                | Fact.FRACTIONS_OF_SECONDS.bitIf(hasFractions || (isSame && latest.has(Fact.FRACTIONS_OF_SECONDS)));
        if (!isSame || latest.facts() != facts) {
            latest = new Format(name, facts);
        }
        return latest;
    }

    private long timeOf(@Nullable String text) {
        return text == null ? Times.NONE : Times.hasFractions(text) ? Times.of(text) : wholeSeconds.get(text);
    }

    /** Empty for the dash that logs write in place of nothing. */
    private static String valueOf(Field field, Map<Field, String> fields) {
        String text = fields.getOrDefault(field, "");
        return text.equals("-") ? "" : text;
    }

    /** 0 for anything but a number that is not negative, such as the -1 of a request that was not answered. */
    private static double numberOf(String text) {
        try {
            return text.isEmpty() ? 0 : Math.max(0, new BigDecimal(text).doubleValue());
        } catch (NumberFormatException e) {
            return 0;
        }
    }
}
