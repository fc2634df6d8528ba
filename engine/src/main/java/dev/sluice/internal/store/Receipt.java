package dev.sluice.internal.store;

import dev.sluice.internal.admission.Reading;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Where a store notes that a call has run, in the same step as it runs it. If the reply is lost, the receipt tells what
 * became of the call. Calls that follow one another share a name, and so overwrite each other's.
 *
 * <p>It is stored as little-endian doubles: the call's number, the store's time, how many charges were run, and the
 * position among those of each that had no room.
 */
public record Receipt(String name, long number) {

    /** How long a store keeps one. */
    public static final Duration LIFETIME = Duration.ofDays(1);

    /** What a call did. */
    public record Outcome(long time, int charges, Set<Integer> exceeded) {}

    public Receipt next() {
        return new Receipt(name, number + 1);
    }

    /** Its stored form, for a call with these results. */
    public byte[] contentFor(List<StoreResult> results) {
        List<Reading> readings =
                results.stream().flatMap(result -> result.readings().stream()).toList();
        int[] exceeded = IntStream.range(0, readings.size())
                .filter(i -> readings.get(i).isExceeded())
                .toArray();
        ByteBuffer content =
                ByteBuffer.allocate((3 + exceeded.length) * Double.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        content.putDouble((double) number)
                .putDouble((double) results.get(0).time())
                .putDouble(readings.size());
        IntStream.of(exceeded).forEach(content::putDouble);
        return content.array();
    }

    /** Reads what is stored under its name; null if that is not of this call. */
    public @Nullable Outcome outcomeIn(byte[] content) {
        DoubleBuffer numbers =
                ByteBuffer.wrap(content).order(ByteOrder.LITTLE_ENDIAN).asDoubleBuffer();
        if (numbers.remaining() < 3 || (long) numbers.get() != number) {
            return null;
        }
        return new Outcome(
                (long) numbers.get(),
                (int) numbers.get(),
                IntStream.range(3, numbers.limit())
                        .mapToObj(i -> (int) numbers.get(i))
                        .collect(Collectors.toSet()));
    }
}
