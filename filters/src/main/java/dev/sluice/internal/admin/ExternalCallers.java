package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.billing.Account;
import dev.sluice.internal.billing.DirectoryWriter;
import dev.sluice.internal.billing.SeenMember;
import dev.sluice.internal.keys.KeyCache;
import dev.sluice.internal.store.StoreException;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;

/** The callers that the policy's files do not have, as commands find them. Its methods block, and may throw a {@link StoreException}.
 *
 * @param searches whether a search goes through the whole directory, or finds nothing
 */
public record ExternalCallers(
        @Nullable DirectoryWriter writer, @Nullable KeyCache cache, boolean searches, BooleanSupplier isStoreSilent) {
    /** What a command knows without a gateway. */
    public static final ExternalCallers NOBODY = new ExternalCallers(null, null, false, () -> false);

    private static final Duration SEARCH_TIMEOUT = Duration.ofSeconds(5);

    /** A tenant as it was last seen; null if it has not been. */
    @Nullable
    Caller tenant(String name) {
        requireTheStore();
        return writer == null
                ? null
                : writer.account(name).map(Account::asCaller).block();
    }

    /** The plans of the first so many tenants in an order, of those without a file whose name is wanted. If the store fails, it gives what it has found. */
    Map<String, String> search(Predicate<String> isWanted, Comparator<String> order, int most) {
        TreeMap<String, String> plans = new TreeMap<>(order);
        if (writer != null && searches && !isStoreSilent.getAsBoolean()) {
            writer.write()
                    .thenMany(writer.directory().accounts())
                    .filter(account -> !account.hadAFile() && isWanted.test(account.tenant()))
                    .take(SEARCH_TIMEOUT, writer.directory().worker())
                    .onErrorComplete(StoreException.class)
                    .doOnNext(account -> {
                        plans.putIfAbsent(account.tenant(), account.plan());
                        if (plans.size() > most) {
                            plans.pollLastEntry();
                        }
                    })
                    .blockLast();
        }
        return plans;
    }

    /** A tenant's keys and teams as they were last seen. Those that are wanted are among them, however many there are. */
    List<SeenMember> membersOf(String tenant, List<SeenMember> wanted) {
        requireTheStore();
        return writer == null
                ? List.of()
                : requireNonNull(Flux.fromIterable(wanted)
                        .concatMap(member -> writer.directory().member(tenant, member))
                        .concatWith(writer.directory().membersOf(tenant))
                        .collectList()
                        .block());
    }

    @Nullable
    Caller ownerOfHash(String sha256) {
        return cache == null ? null : cache.known(sha256);
    }

    /** Throws at once if the store is known to be silent. */
    void requireTheStore() {
        if (isStoreSilent.getAsBoolean()) {
            throw new StoreException(StoreException.Reason.TIMEOUT, "it has been silent for seconds", false);
        }
    }
}
