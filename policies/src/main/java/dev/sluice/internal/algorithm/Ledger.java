package dev.sluice.internal.algorithm;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * What a bill needs of a counter beyond its count: the usage of each day, and what resets have given back. The twin of
 * ledger.lua.
 *
 * <p>It is written about once a day. Today has no entry: its usage is the month's total less the month's entries. So the days add
 * up to the month, whoever has changed the counter.
 *
 * <p>It is stored little-endian, with days and months as 16-bit numbers since 1970 and all else as doubles: the fields in their
 * order, with a byte for the length of the notes in front of those.
 *
 * @param since when the store began its present count of the counter. A total with an earlier one is of a count that was
 *     lost. It is 0 if the counter is older than its ledger
 * @param day the day on which it was last used, which ends at {@code dayEnd} and is in {@code month}
 * @param closed the latest month that can no longer change
 * @param returned what resets have given back in that month, and in the one before
 */
public record Ledger(
        long since,
        long dayEnd,
        int day,
        int month,
        int closed,
        long returned,
        long returnedBefore,
        List<Note> notes,
        List<Entry> entries) {
    public static final int DAYS_KEPT = 100;

    private static final int HEAD_SIZE = 39;
    private static final int NOTE_SIZE = 50;
    private static final int ENTRY_SIZE = 12;

    /** Usage of one day. A day can have several entries. */
    public record Entry(int day, int month, long amount) {}

    /**
     * What the feed and restoring have to remember of a month.
     *
     * @param reported the total in the feed's latest report
     * @param restored how much of the total is from counts that the store has lost
     * @param returned how much of that resets had given back
     * @param earlier how much of it is from before the latest lost count
     * @param source that count's {@link Ledger#since}, or {@link #UNKNOWN}
     * @param asOf the time of that count's saved total; 0 if its largest total is wanted, and not its latest
     */
    public record Note(int month, long reported, long restored, long returned, long earlier, long source, long asOf) {
        public static final long UNKNOWN = -1;

        static Note in(List<Note> notes, int month) {
            for (Note note : notes) {
                if (note.month == month) {
                    return note;
                }
            }
            return new Note(month, 0, 0, 0, 0, UNKNOWN, 0);
        }

        static List<Note> read(ByteBuffer in) {
            List<Note> notes = new ArrayList<>(2);
            for (int size = Byte.toUnsignedInt(in.get()); size > 0; size -= NOTE_SIZE) {
                notes.add(new Note(in.getChar(), next(in), next(in), next(in), next(in), next(in), next(in)));
            }
            return notes;
        }
    }

    /** The ledger of a counter that has none yet. */
    public static Ledger of(CounterState state) {
        return new Ledger(
                        state.used() + state.lastMonth() > 0 ? 0 : state.now(), 0, 0, 0, 0, 0, 0, List.of(), List.of())
                .at(state);
    }

    /** The same on the day of the counter's time, before the counter is changed on that day. */
    public Ledger at(CounterState state) {
        if (state.now() < dayEnd) {
            return this;
        }
        Period days = state.quota().period().days();
        int today = (int) days.windowAt(state.now());
        int current = (int) state.month();
        long rest = returned + (month == current ? state.used() : state.lastMonth()) - enteredIn(month);
        Predicate<Entry> isOld = entry -> entry.day < today - DAYS_KEPT;
        // Credit's period outlasts its days. Those that are dropped stay as one sum, so that all still add up.
        long older = entries.stream()
                .takeWhile(isOld)
                .filter(entry -> entry.month == current)
                .mapToLong(Entry::amount)
                .sum();
        Ledger moved = new Ledger(
                since,
                Math.min(days.startOf(today + 1), state.windowEnd()),
                today,
                current,
                closed,
                month == current ? returned : 0,
                month == current ? returnedBefore : month == current - 1 ? returned : 0,
                notes,
                Stream.concat(
                                older == 0 ? Stream.empty() : Stream.of(new Entry(0, current, older)),
                                entries.stream().dropWhile(isOld))
                        .toList());
        return month >= current - 1 ? moved.plus(day, month, rest) : moved;
    }

    /** The time to which usage is booked that is corrected late. For a closed month that is the present. */
    public long timeFor(long chargedAt, CounterState state) {
        return chargedAt < state.windowStart() && closed >= month - 1 ? state.now() : chargedAt;
    }

    /** Enters on its day what a correction of an earlier time has changed. What a reset has taken off the count is refunded from what it gave back. */
    public Ledger corrected(long chargedAt, long refund, CounterState before, CounterState after) {
        int of = (int) after.quota().period().days().windowAt(Math.min(chargedAt, after.now()));
        long change = after.used() - before.used();
        long refunded = refund > 0 && chargedAt >= after.windowStart() && chargedAt <= after.now()
                ? Math.min(refund + change, returned)
                : 0;
        return returning(month, -refunded)
                .plus(of, month - 1, after.lastMonth() - before.lastMonth())
                .plus(of, month, of < day ? change - refunded : 0);
    }

    /** The same with more usage on a day. */
    public Ledger plus(int ofDay, int ofMonth, long amount) {
        if (amount == 0) {
            return this;
        }
        List<Entry> all = new ArrayList<>(entries);
        Entry last = all.isEmpty() ? null : all.get(all.size() - 1);
        long earlier =
                last != null && last.day == ofDay && last.month == ofMonth ? all.remove(all.size() - 1).amount : 0;
        all.add(new Entry(ofDay, ofMonth, earlier + amount));
        return new Ledger(since, dayEnd, day, month, closed, returned, returnedBefore, notes, List.copyOf(all));
    }

    /** The same after resets have given back more in this month or the last. */
    public Ledger returning(int ofMonth, long amount) {
        return new Ledger(
                since,
                dayEnd,
                day,
                month,
                closed,
                returned + (ofMonth == month ? amount : 0),
                returnedBefore + (ofMonth == month ? 0 : amount),
                notes,
                entries);
    }

    public Ledger closing(int ofMonth) {
        return new Ledger(
                since, dayEnd, day, month, Math.max(closed, ofMonth), returned, returnedBefore, notes, entries);
    }

    public Ledger beginningAt(long time) {
        return new Ledger(time, dayEnd, day, month, closed, returned, returnedBefore, notes, entries);
    }

    /** The same with this note in place of its month's. Notes of earlier months than the last are dropped. */
    public Ledger with(Note note) {
        List<Note> kept = Stream.concat(
                        notes.stream().filter(other -> other.month != note.month && other.month >= month - 1),
                        Stream.of(note))
                .toList();
        return new Ledger(since, dayEnd, day, month, closed, returned, returnedBefore, kept, entries);
    }

    /** How long it has to be kept after a change. */
    public Duration lifetime() {
        return month == Period.LIFETIME_WINDOW ? Period.LIFETIME.length() : Duration.ofDays(DAYS_KEPT + 1);
    }

    public Note noteOf(int ofMonth) {
        return Note.in(notes, ofMonth);
    }

    public long enteredIn(int ofMonth) {
        return entries.stream()
                .filter(entry -> entry.month == ofMonth)
                .mapToLong(Entry::amount)
                .sum();
    }

    public Totals totalsOf(CounterState state) {
        return new Totals(month, since, state.used(), returned, state.lastMonth(), returnedBefore, notes);
    }

    public byte[] toBytes() {
        ByteBuffer out = ByteBuffer.allocate(HEAD_SIZE + NOTE_SIZE * notes.size() + ENTRY_SIZE * entries.size())
                .order(ByteOrder.LITTLE_ENDIAN);
        put(out, since, dayEnd).putChar((char) day).putChar((char) month).putChar((char) closed);
        put(out, returned, returnedBefore).put((byte) (NOTE_SIZE * notes.size()));
        notes.forEach(note -> put(
                out.putChar((char) note.month),
                note.reported,
                note.restored,
                note.returned,
                note.earlier,
                note.source,
                note.asOf));
        entries.forEach(entry -> put(out.putChar((char) entry.day).putChar((char) entry.month), entry.amount));
        return out.array();
    }

    public static Ledger of(ByteBuffer bytes) {
        ByteBuffer in = bytes.slice().order(ByteOrder.LITTLE_ENDIAN);
        return new Ledger(
                next(in),
                next(in),
                in.getChar(),
                in.getChar(),
                in.getChar(),
                next(in),
                next(in),
                Note.read(in),
                IntStream.range(0, in.remaining() / ENTRY_SIZE)
                        .mapToObj(i -> new Entry(in.getChar(), in.getChar(), next(in)))
                        .toList());
    }

    private static ByteBuffer put(ByteBuffer out, long... numbers) {
        LongStream.of(numbers).forEach(number -> out.putDouble((double) number));
        return out;
    }

    static long next(ByteBuffer in) {
        return (long) in.getDouble();
    }
}
