package dev.sluice.internal.store.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.algorithm.Totals;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.Receipt;
import dev.sluice.internal.store.StoreResult;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Operations in the form that batch.lua reads, and its reply. Numbers are little-endian doubles unless stated.
 *
 * <pre>
 * keys     = counter..., the receipt if there is one
 * argument = the receipt's number or 0, int16 index of the reserves' quota or 0, int16 number of quotas, quota..., (take | adjust | inspect | amend)...
 * quota    = algorithm's name, 0, count, period, capacity, slot, block, byte monthly, byte mode,
 *            byte billing day or 0 for a quota that follows no calendar, int16 length of the zone, zone
 * take     = int32 number of charges, (counter, cost, needed, byte whether the cost is a reserve)...
 * adjust   = int32 -1, counter, charged at, refund, extra
 * inspect  = int32 -2, counter, needed, whether to clear
 * amend    = int32 -3, counter, added, added before, the expected ledger, the next ledger
 * counter  = int16 indexes from 1: of its key, its quota, the key of its reserves or 0, and the key of its ledger or 0
 * ledger   = int32 length, bytes
 * reply    = time, a reading for each charge that was run, and after an inspection's or an amendment's: used, last month, month,
 *            and its ledger if it has one
 * reading  = balance, reset, more, wait, delay, what is reserved if the counter came with reserves, its totals if with a ledger
 * </pre>
 */
final class Batch {

    private static final int ROOM_FOR_A_QUOTA = 72;
    private static final int ROOM_FOR_A_CHARGE = 32;
    private static final int ADJUST = -1;
    private static final int INSPECT = -2;
    private static final int AMEND = -3;

    private final List<Operation> operations;
    private final @Nullable Receipt receipt;
    private final Map<Counter, Integer> counters = new LinkedHashMap<>();
    private final Map<Quota, Integer> quotas = new LinkedHashMap<>();
    private final ByteBuffer encoded;
    private int reservesQuota;

    Batch(List<Operation> operations, @Nullable Receipt receipt) {
        this.receipt = receipt;
        this.operations = operations;
        int size = 0;
        for (Operation operation : operations) {
            size += Integer.BYTES + operation.charges().size() * ROOM_FOR_A_CHARGE;
            if (operation instanceof Operation.Amend amend) {
                size += amend.expected().toBytes().length + amend.next().toBytes().length;
            }
        }
        this.encoded = buffer(size);
        for (Operation operation : operations) {
            if (operation instanceof Operation.Adjust adjust) {
                encoded.putInt(ADJUST);
                put(adjust.charge(), false, adjust.chargedAt(), adjust.refund(), adjust.extra());
            } else if (operation instanceof Operation.Inspect inspect) {
                encoded.putInt(INSPECT);
                put(inspect.charge(), true, inspect.charge().needed(), inspect.clear() ? 1 : 0);
            } else if (operation instanceof Operation.Amend amend) {
                encoded.putInt(AMEND);
                put(amend.charge(), true, amend.added(), amend.addedBefore());
                Stream.of(amend.expected().toBytes(), amend.next().toBytes())
                        .forEach(bytes -> encoded.putInt(bytes.length).put(bytes));
            } else {
                encoded.putInt(operation.charges().size());
                for (Charge charge : operation.charges()) {
                    put(charge, true, charge.cost(), charge.needed());
                    encoded.put((byte) (charge.isReserve() ? 1 : 0));
                }
            }
        }
    }

    byte[][] keys(String prefix) {
        byte[][] keys = new byte[counters.size() + (receipt == null ? 0 : 1)][];
        counters.forEach((counter, index) -> keys[index - 1] = (prefix + counter.id()).getBytes(UTF_8));
        if (receipt != null) {
            keys[counters.size()] = (prefix + receipt.name()).getBytes(UTF_8);
        }
        return keys;
    }

    @SuppressWarnings("EnumOrdinal")
    byte[] argument(ZoneOffsets zones) {
        Map<ZoneId, byte[]> offsets = new HashMap<>();
        int size = Double.BYTES + Integer.BYTES + encoded.position();
        for (Quota quota : quotas.keySet()) {
            size += ROOM_FOR_A_QUOTA
                    + offsets.computeIfAbsent(quota.period().alignment().zone(), zones::of).length;
        }
        ByteBuffer argument = buffer(size);
        argument.putDouble(receipt == null ? 0 : (double) receipt.number())
                .putShort((short) reservesQuota)
                .putShort((short) quotas.size());
        for (Quota quota : quotas.keySet()) {
            argument.put(quota.algorithm().toString().getBytes(US_ASCII)).put((byte) 0);
            putDoubles(
                    argument,
                    quota.count(),
                    quota.windowMicros(),
                    quota.capacity(),
                    quota.slotMicros(),
                    quota.blockMicros());
            argument.put((byte) (quota.period().calendarMonth() ? 1 : 0))
                    .put((byte) quota.mode().ordinal());
            Alignment alignment = quota.period().alignment();
            byte[] zone = requireNonNull(offsets.get(alignment.zone()));
            argument.put((byte) (quota.followsTheCalendar() ? alignment.billingDay() : 0))
                    .putShort((short) zone.length)
                    .put(zone);
        }
        byte[] bytes = new byte[argument.put(encoded.duplicate().flip()).flip().limit()];
        argument.get(bytes);
        return bytes;
    }

    List<StoreResult> results(byte[] reply) {
        ByteBuffer in = ByteBuffer.wrap(reply).order(ByteOrder.LITTLE_ENDIAN);
        long time = next(in);
        List<StoreResult> results = new ArrayList<>(operations.size());
        for (Operation operation : operations) {
            if (!in.hasRemaining()) {
                break;
            }
            List<Reading> readings = new ArrayList<>(operation.charges().size());
            for (Charge charge : operation.charges()) {
                Reading reading = new Reading(next(in), next(in), next(in), next(in), next(in));
                boolean hasReserves = !(operation instanceof Operation.Adjust)
                        && charge.limit().holdsReserves();
                reading = hasReserves ? reading.plusReserves(next(in), charge.quota(), time) : reading;
                readings.add(charge.hasLedger() ? reading.with(Totals.read(in)) : reading);
            }
            results.add(
                    operation instanceof Operation.Inspect || operation instanceof Operation.Amend
                            ? new StoreResult(
                                    time,
                                    readings,
                                    next(in),
                                    next(in),
                                    next(in),
                                    operation.charges().get(0).hasLedger() ? nextLedger(in) : null)
                            : new StoreResult(time, readings));
        }
        return results;
    }

    private void put(Charge charge, boolean readsReserves, long... numbers) {
        boolean hasReserves = readsReserves && charge.limit().holdsReserves();
        encoded.putShort(indexOf(charge.counter(), counters))
                .putShort(indexOf(charge.quota(), quotas))
                .putShort(hasReserves ? indexOf(charge.counter().reserves(), counters) : 0)
                .putShort(charge.hasLedger() ? indexOf(charge.counter().ledger(), counters) : 0);
        reservesQuota = hasReserves ? indexOf(Quota.RESERVES, quotas) : reservesQuota;
        putDoubles(encoded, numbers);
    }

    private static <T> short indexOf(T item, Map<T, Integer> indexes) {
        return indexes.computeIfAbsent(item, unused -> indexes.size() + 1).shortValue();
    }

    private static Ledger nextLedger(ByteBuffer reply) {
        byte[] bytes = new byte[reply.getInt()];
        reply.get(bytes);
        return Ledger.of(ByteBuffer.wrap(bytes));
    }

    private static long next(ByteBuffer reply) {
        return (long) reply.getDouble();
    }

    private static void putDoubles(ByteBuffer buffer, long... numbers) {
        for (long number : numbers) {
            buffer.putDouble((double) number);
        }
    }

    private static ByteBuffer buffer(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }
}
