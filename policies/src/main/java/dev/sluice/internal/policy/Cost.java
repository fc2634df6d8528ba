package dev.sluice.internal.policy;

import dev.sluice.internal.request.Request;
import java.util.Locale;
import java.util.Map;

/** What a request costs a limit. */
public sealed interface Cost {

    Cost ONE = new ByMethod(Map.of(), 1);

    /** What is charged before the request goes on. For a cost that is known only afterwards, the reserve. */
    long upFront(Request request);

    /** The most that {@link #upFront} can be, as far as the policy tells. */
    long largest();

    /** What is counted, in the singular. */
    String unit();

    /** A fixed cost. {@code GET} covers {@code HEAD}. */
    record ByMethod(Map<String, Long> costs, long otherwise) implements Cost {

        @Override
        public long upFront(Request request) {
            String method = request.method().toUpperCase(Locale.ROOT);
            return costs.getOrDefault(method.equals("HEAD") && !costs.containsKey(method) ? "GET" : method, otherwise);
        }

        @Override
        public long largest() {
            return costs.values().stream().reduce(otherwise, Math::max);
        }

        @Override
        public String unit() {
            return equals(ONE) ? "request" : "unit";
        }
    }

    /** A cost that may be known only afterwards. */
    sealed interface Measured extends Cost {

        long reserve();

        @Override
        default long upFront(Request request) {
            return reserve();
        }

        @Override
        default long largest() {
            return reserve();
        }
    }

    /** The size of the request's body, which is known beforehand unless it is sent in chunks. */
    record RequestBytes(long reserve) implements Measured {

        @Override
        public long upFront(Request request) {
            return request.contentLength() < 0 ? reserve : request.contentLength();
        }

        @Override
        public String unit() {
            return "byte";
        }
    }

    /** How long the request ran. */
    record DurationMs(long reserve) implements Measured {

        @Override
        public String unit() {
            return "millisecond";
        }
    }

    /** A number that the upstream reports. */
    record ResponseHeader(String name, long reserve) implements Measured {

        @Override
        public String unit() {
            return "unit";
        }
    }
}
