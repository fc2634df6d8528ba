package dev.sluice.store.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.count.Quota;
import dev.sluice.match.Charge;
import dev.sluice.match.Counter;
import dev.sluice.store.Reading;
import dev.sluice.store.Verdict;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Requests in the form that take.lua reads, and its reply. All numbers are little-endian.
 *
 * <pre>
 * argument = int32 number of quotas, quota..., request...
 * quota    = algorithm's name, 0, double count, double period, byte monthly, double capacity
 * request  = int32 number of charges, (int32 index of key, int32 index of quota, double cost)...
 * reply    = double time, (double remaining, double reset, double wait) for each charge
 * </pre>
 */
final class Batch {

    private static final int ROOM_FOR_A_QUOTA = 64;
    private static final int CHARGE_BYTES = 2 * Integer.BYTES + Double.BYTES;

    private final List<List<Charge>> requests;
    private final Map<Counter, Integer> counters = new LinkedHashMap<>();
    private final Map<Quota, Integer> quotas = new LinkedHashMap<>();
    private final ByteBuffer charges;

    Batch(List<List<Charge>> requests) {
        this.requests = requests;
        this.charges = buffer(requests.stream()
                .mapToInt(request -> Integer.BYTES + request.size() * CHARGE_BYTES)
                .sum());
        for (List<Charge> request : requests) {
            charges.putInt(request.size());
            for (Charge charge : request) {
                charges.putInt(luaIndex(counters, charge.counter()))
                        .putInt(luaIndex(quotas, charge.quota()))
                        .putDouble((double) charge.cost());
            }
        }
    }

    byte[][] keys(String prefix) {
        return counters.keySet().stream()
                .map(counter -> (prefix + counter.id()).getBytes(UTF_8))
                .toArray(byte[][]::new);
    }

    byte[] argument() {
        ByteBuffer argument = buffer(Integer.BYTES + quotas.size() * ROOM_FOR_A_QUOTA + charges.capacity());
        argument.putInt(quotas.size());
        for (Quota quota : quotas.keySet()) {
            argument.put(quota.algorithm().toString().getBytes(US_ASCII))
                    .put((byte) 0)
                    .putDouble((double) quota.count())
                    .putDouble((double) quota.period().micros())
                    .put((byte) (quota.period().calendarMonth() ? 1 : 0))
                    .putDouble((double) quota.capacity());
        }
        byte[] bytes = new byte[argument.put(charges.duplicate().flip()).flip().limit()];
        argument.get(bytes);
        return bytes;
    }

    List<Verdict> verdicts(byte[] reply) {
        ByteBuffer in = ByteBuffer.wrap(reply).order(ByteOrder.LITTLE_ENDIAN);
        long time = (long) in.getDouble();
        List<Verdict> verdicts = new ArrayList<>(requests.size());
        for (List<Charge> request : requests) {
            List<Reading> readings = new ArrayList<>(request.size());
            while (readings.size() < request.size()) {
                readings.add(new Reading((long) in.getDouble(), (long) in.getDouble(), (long) in.getDouble()));
            }
            verdicts.add(new Verdict(time, readings));
        }
        return verdicts;
    }

    private static <T> int luaIndex(Map<T, Integer> indexes, T item) {
        return indexes.computeIfAbsent(item, unused -> indexes.size() + 1);
    }

    private static ByteBuffer buffer(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }
}
