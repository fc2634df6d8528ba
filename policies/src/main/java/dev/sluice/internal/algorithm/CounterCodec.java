package dev.sluice.internal.algorithm;

import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;

/**
 * A counter as bytes, for a store that runs the algorithms here. It is 64-bit big-endian numbers, of which the first is
 * the end of a block.
 */
public final class CounterCodec {
    private CounterCodec() {}

    public static byte[] of(CounterState state) {
        long[] numbers = state.numbers();
        ByteBuffer bytes = ByteBuffer.allocate(numbers.length * Long.BYTES);
        bytes.asLongBuffer().put(numbers);
        return bytes.array();
    }

    /** Decodes a counter. No bytes, or ones of a length that the algorithm never writes, are an unused counter. */
    public static CounterState read(byte[] bytes, Quota quota, long now) {
        LongBuffer buffer = ByteBuffer.wrap(bytes).asLongBuffer();
        long[] numbers = new long[buffer.remaining()];
        buffer.get(numbers);
        Usage usage = switch (quota.algorithm()) {
            case TOKEN_BUCKET, LEAKY_BUCKET ->
                numbers.length == 5 ? new TokenBucket(quota, numbers[1], numbers[2], numbers[3], numbers[4]) : null;
            case FIXED_WINDOW ->
                numbers.length == 4 || numbers.length == 6
                        ? FixedWindow.of(quota, Arrays.copyOfRange(numbers, 1, numbers.length))
                        : null;
            case SLIDING_WINDOW, SLIDING_LOG, IN_FLIGHT ->
                numbers.length >= 2 && numbers.length % 2 == 0
                        ? SlidingWindow.of(quota, Arrays.copyOfRange(numbers, 1, numbers.length))
                        : null;
        };
        return usage == null ? CounterState.unused(quota, now) : new CounterState(quota, usage, numbers[0], now);
    }
}
