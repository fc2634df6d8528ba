package dev.sluice.cli.replay;

import dev.sluice.internal.policy.Digests;
import java.util.HexFormat;
import java.util.stream.LongStream;

/** A set of names in about 16 bytes each, for counting millions of clients. Two names in 2^64 are taken for one. */
final class Fingerprints {
    private long[] slots = new long[1024];
    private int size;

    void add(String name) {
        put(HexFormat.fromHexDigitsToLong(Digests.ofKey(name), 0, 16) | Long.MIN_VALUE);
        if (size > slots.length / 4 * 3) {
            long[] old = slots;
            slots = new long[old.length * 2];
            size = 0;
            LongStream.of(old).filter(print -> print != 0).forEach(this::put);
        }
    }

    long size() {
        return size;
    }

    long countNotIn(Fingerprints other) {
        return LongStream.of(slots)
                .filter(print -> print != 0 && other.slots[other.placeOf(print)] == 0)
                .count();
    }

    private void put(long print) {
        int place = placeOf(print);
        size += slots[place] == 0 ? 1 : 0;
        slots[place] = print;
    }

    private int placeOf(long print) {
        int place = (int) print & (slots.length - 1);
        while (slots[place] != 0 && slots[place] != print) {
            place = (place + 1) & (slots.length - 1);
        }
        return place;
    }
}
