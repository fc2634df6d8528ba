package dev.sluice.internal.upstream;

import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;
import org.springframework.web.server.ServerWebExchange;

/** The id of each request that has a route. */
public final class RequestIds {

    public static final String HEADER = "X-Request-Id";

    private static final String ATTRIBUTE = RequestIds.class.getName();
    private static final Pattern SANE = Pattern.compile("\\p{Alnum}[\\w.:/+=@|-]{0,199}");

    private RequestIds() {}

    /** The request's own id if that is sane, and else a random UUID. */
    public static String of(ServerWebExchange exchange) {
        String id = exchange.getAttribute(ATTRIBUTE);
        if (id == null) {
            List<String> sent = exchange.getRequest().getHeaders().getOrEmpty(HEADER);
            id = sent.size() == 1 && SANE.matcher(sent.get(0)).matches() ? sent.get(0) : random();
            exchange.getAttributes().put(ATTRIBUTE, id);
        }
        return id;
    }

    /** A UUID of version 4. The JDK's own takes a lock, for a secrecy that is not needed here. */
    public static String random() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return new UUID((random.nextLong() & ~0xF000L) | 0x4000L, (random.nextLong() >>> 2) | Long.MIN_VALUE)
                .toString();
    }
}
