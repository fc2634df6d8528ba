package dev.sluice.internal.store.redis;

import dev.sluice.internal.algorithm.CounterCodec;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Quota;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Reads what the script has stored, by the formats in its comments, into the form in which Java keeps a counter. */
final class StoredCounters {
    private StoredCounters() {}

    /** The state of a value in Redis. Null for a list that is in pages. */
    static CounterState read(byte[] value, Quota quota, long now) {
        ByteBuffer in = ByteBuffer.wrap(value);
        List<Long> numbers = new ArrayList<>(List.of(in.get() == 1 ? next(in, 7) : 0));
        switch (quota.algorithm()) {
            case TOKEN_BUCKET, LEAKY_BUCKET -> {
                long time = next(in, 7);
                numbers.addAll(List.of(next(in, 6), next(in, 6), time, next(in, in.remaining())));
            }
            case FIXED_WINDOW -> {
                long end = next(in, 7);
                numbers.addAll(List.of(next(in, 6), end, in.hasRemaining() ? next(in, 6) : 0));
                numbers.addAll(in.hasRemaining() ? List.of(next(in, 4), next(in, 7)) : List.of());
            }
            case SLIDING_WINDOW, SLIDING_LOG, IN_FLIGHT -> {
                numbers.add(next(in, 6));
                next(in, 6);
                List<Long> amounts = new ArrayList<>();
                while (in.hasRemaining()) {
                    numbers.add(next(in, 7));
                    amounts.add(next(in, 6));
                }
                if (amounts.contains(0L)) {
                    return null;
                }
                numbers.addAll(amounts);
            }
        }
        ByteBuffer out = ByteBuffer.allocate(numbers.size() * Long.BYTES);
        numbers.forEach(out::putLong);
        return CounterCodec.read(out.array(), quota, now);
    }

    /** The number of the month in an owner's key. */
    static long monthIn(byte[] value) {
        return next(ByteBuffer.wrap(value).position(7), 4);
    }

    private static long next(ByteBuffer in, int bytes) {
        long number = 0;
        for (int i = 0; i < bytes; i++) {
            number |= (in.get() & 0xFFL) << (8 * i);
        }
        return number;
    }
}
