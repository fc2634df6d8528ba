package dev.sluice.internal.admission;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.request.Caller;
import inet.ipaddr.IPAddress;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The blocks and overrides that a replica knows, arranged for a request to look up. Some may have ended. */
public final class Interventions {
    public static final Interventions NONE = new Interventions(List.of());

    public static final int MAX_OF_A_KIND = 1000;

    private record RangeBlock(IPAddress range, Intervention block) {}

    private final List<Intervention> all;
    private final List<RangeBlock> rangeBlocks = new ArrayList<>();
    private final AddressRanges ranges;
    private final Map<String, List<Intervention>> blocksByTenant = new HashMap<>();
    private final Map<String, List<Intervention>> overridesByTenant = new HashMap<>();

    public Interventions(List<Intervention> all) {
        // Of several blocks on one caller, the first found is then the last to end.
        this.all = all.stream()
                .sorted(Comparator.comparing(Intervention::until).reversed())
                .toList();
        for (Intervention one : this.all) {
            String ip = one.target().ip();
            if (ip != null) {
                rangeBlocks.add(new RangeBlock(Addresses.range(ip), one));
            } else {
                (one.numbers() == null ? blocksByTenant : overridesByTenant)
                        .computeIfAbsent(requireNonNull(one.target().tenant()), unused -> new ArrayList<>())
                        .add(one);
            }
        }
        // Of several overrides, that of the key or else of the team holds.
        overridesByTenant
                .values()
                .forEach(overrides ->
                        overrides.sort(Comparator.comparing(one -> one.target().level(), Comparator.reverseOrder())));
        this.ranges =
                new AddressRanges(rangeBlocks.stream().map(RangeBlock::range).toList());
    }

    public List<Intervention> inForce(Instant now) {
        return all.stream().filter(one -> one.holdsAt(now)).toList();
    }

    /** Blocks and overrides are bounded apart, so that overrides never take the room of a block. */
    public boolean hasRoomFor(Intervention next, Instant now) {
        return inForce(now).stream()
                        .filter(other -> (other.numbers() == null) == (next.numbers() == null)
                                && !other.id().equals(next.id()))
                        .count()
                < MAX_OF_A_KIND;
    }

    /** The same without blocks of addresses, for a request whose address is not known. */
    public Interventions ofCallers() {
        return new Interventions(
                all.stream().filter(one -> one.target().ip() == null).toList());
    }

    /** The block on the address, or else on the caller. */
    public @Nullable Intervention blockOn(ClientAddress address, Caller caller, Policy policy, Instant now) {
        Intervention onAddress = blockOn(address, now);
        return onAddress != null ? onAddress : blockOn(caller, policy, now);
    }

    public @Nullable Intervention overrideOf(Limit limit, Caller caller, Instant now) {
        List<Intervention> overrides = overridesByTenant.get(caller.tenant());
        return overrides == null
                ? null
                : first(
                        overrides.stream()
                                .filter(override ->
                                        limit.id().equals(override.target().limitId())
                                                && override.target().names(caller)),
                        now);
    }

    /** Tells whether a caller has an override of a limit. */
    public Predicate<Limit> overriding(Caller caller, Instant now) {
        return limit -> overrideOf(limit, caller, now) != null;
    }

    /** Gives each limit the numbers of the caller's override, if it has one. Its counters stay the same. */
    public void override(List<Limit> limits, Caller caller, Instant now) {
        if (overridesByTenant.containsKey(caller.tenant())) {
            limits.replaceAll(limit -> {
                Intervention override = overrideOf(limit, caller, now);
                Intervention.Numbers numbers = override == null ? null : override.numbers();
                return numbers == null
                        ? limit
                        : limit.withQuota(limit.quota().withNumbers(numbers.count(), numbers.capacity()));
            });
        }
    }

    boolean blocksCallers() {
        return !blocksByTenant.isEmpty();
    }

    @Nullable
    Intervention blockOn(ClientAddress address, Instant now) {
        return ranges.contains(address.ip()) && !address.equals(ClientAddress.UNKNOWN)
                ? first(
                        rangeBlocks.stream()
                                .filter(block -> block.range().contains(address.ip()))
                                .map(RangeBlock::block),
                        now)
                : null;
    }

    @Nullable
    Intervention blockOn(Caller caller, Policy policy, Instant now) {
        List<Intervention> blocks = blocksByTenant.get(caller.tenant());
        return blocks == null
                ? null
                : first(blocks.stream().filter(block -> block.target().covers(caller, policy, now)), now);
    }

    private static @Nullable Intervention first(Stream<Intervention> candidates, Instant now) {
        return candidates.filter(one -> one.holdsAt(now)).findFirst().orElse(null);
    }
}
