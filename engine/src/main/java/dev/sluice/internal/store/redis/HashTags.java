package dev.sluice.internal.store.redis;

import io.lettuce.core.cluster.SlotHash;

/** For each slot of a cluster, a hash tag that puts a key there. */
final class HashTags {

    /** The first numbers hash to every slot. */
    private static final int ENOUGH = 110_000;

    private static final int[] BY_SLOT = new int[SlotHash.SLOT_COUNT];

    static {
        for (int number = ENOUGH; number >= 0; number--) {
            BY_SLOT[SlotHash.getSlot(Integer.toString(number))] = number;
        }
    }

    private HashTags() {}

    static String of(int slot) {
        return "{" + BY_SLOT[slot] + "}";
    }
}
