package dev.sluice.internal.buffer;

import dev.sluice.internal.log.CountedLog;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/**
 * One budget for the bytes that requests keep in memory. An owner, which is a tenant or an address, may hold no more than
 * it leaves free. So one alone gets half, and however many flood, a share is left for the next.
 */
public final class BufferBudget {

    /** What each reservation holds without asking, so that most requests neither take the lock nor can be refused. */
    public static final int ALLOWANCE = 4096;

    private final long total;
    private final CountedLog log;
    private final Map<String, Long> held = new HashMap<>();
    private long used;

    public BufferBudget(long total, CountedLog log) {
        this.total = total;
        this.log = log;
    }

    /** An empty reservation. The owner is asked for only when it outgrows the allowance. */
    public Reservation reservation(Supplier<String> owner) {
        return new Reservation(owner);
    }

    /** The most that one owner can hold. */
    public long largestShare() {
        return total / 2;
    }

    public synchronized long used() {
        return used;
    }

    private synchronized boolean change(String owner, long bytes) {
        long after = heldBy(owner) + bytes;
        if (bytes > 0 && after > total - used - bytes) {
            return false;
        }
        used += bytes;
        held.compute(owner, (same, before) -> after == 0 ? null : after);
        return true;
    }

    private synchronized long heldBy(String owner) {
        return held.getOrDefault(owner, 0L);
    }

    /** Room for one buffer. */
    public final class Reservation implements AutoCloseable {
        private final Supplier<String> currentOwner;
        private String owner = "";
        private long charged;
        private boolean closed;

        private Reservation(Supplier<String> owner) {
            this.currentOwner = owner;
        }

        /** Grows or shrinks it. False if there is no room for so many bytes, in which case it stays as it was. */
        public synchronized boolean resize(long bytes) {
            long charge = Math.max(0, bytes - ALLOWANCE);
            if (charge == charged || closed) {
                return charge == 0 || !closed;
            }
            if (charged == 0) {
                owner = currentOwner.get();
            }
            if (!change(owner, charge - charged)) {
                log.warn("A caller was refused more than its share of sluice.buffer-budget");
                return false;
            }
            charged = charge;
            return true;
        }

        /** Whether its owner's other reservations are a reason why it could not grow. */
        public synchronized boolean ownerHoldsMore() {
            return heldBy(owner) > charged;
        }

        @Override
        public synchronized void close() {
            resize(0);
            closed = true;
        }
    }
}
