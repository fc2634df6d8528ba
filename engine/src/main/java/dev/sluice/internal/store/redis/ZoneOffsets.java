package dev.sluice.internal.store.redis;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.time.InstantSource;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.List;
import java.util.stream.Stream;

/** A time zone as fixed-window.lua reads it, since Redis knows none: its offsets around the present, each with its end. */
final class ZoneOffsets {

    /** More than the longest window, with room for a clock that is wrong. */
    private static final int DAYS_AROUND = 400;

    private static final int SIZE = Integer.BYTES + Double.BYTES;

    private record Key(ZoneId zone, LocalDate day) {}

    private final InstantSource clock;
    private final LoadingCache<Key, byte[]> encoded =
            Caffeine.newBuilder().maximumSize(1000).executor(Runnable::run).build(ZoneOffsets::encode);

    ZoneOffsets(InstantSource clock) {
        this.clock = clock;
    }

    byte[] of(ZoneId zone) {
        return zone.equals(ZoneOffset.UTC)
                ? new byte[0]
                : encoded.get(new Key(zone, LocalDate.ofInstant(clock.instant(), ZoneOffset.UTC)));
    }

    private static byte[] encode(Key key) {
        ZoneRules rules = key.zone().getRules();
        Instant from =
                key.day().minusDays(DAYS_AROUND).atStartOfDay(ZoneOffset.UTC).toInstant();
        Instant until = from.plus(2L * DAYS_AROUND, ChronoUnit.DAYS);
        List<ZoneOffsetTransition> changes = Stream.iterate(
                        rules.nextTransition(from),
                        change -> change != null && change.getInstant().isBefore(until),
                        change -> rules.nextTransition(change.getInstant()))
                .toList();
        ByteBuffer offsets = ByteBuffer.allocate((changes.size() + 1) * SIZE).order(ByteOrder.LITTLE_ENDIAN);
        changes.forEach(change ->
                offsets.putInt(change.getOffsetBefore().getTotalSeconds()).putDouble(change.toEpochSecond() * 1e6));
        return offsets.putInt(rules.getOffset(until).getTotalSeconds())
                .putDouble(Double.MAX_VALUE)
                .array();
    }
}
