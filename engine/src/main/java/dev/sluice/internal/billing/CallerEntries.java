package dev.sluice.internal.billing;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.policy.Level;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.util.Collection;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Finds what the {@link TenantDirectory} has yet to be told of a caller: its tenant, its team and its key, each with its numbers. */
final class CallerEntries {

    private static final int MAX_CALLERS = 50_000;
    private static final int BYTES_OF_A_CALLER = 260;

    /** A key, or a team if there is no key, or a tenant's other callers. */
    private record MemberId(
            String tenant, @Nullable String key, @Nullable String team) {}

    /** What came with a caller. While that stays the same, there is no need to sort its numbers by level. */
    private record Brought(@Nullable String team, Map<String, String> limits) {}

    private final TenantDirectory directory;
    private final Supplier<Policy> policy;
    private final PendingEntries pending;
    private final Cache<String, Account> accounts = recent();
    private final Cache<MemberId, SeenMember> teams = recent();
    private final Cache<MemberId, Brought> callers = recent();

    CallerEntries(TenantDirectory directory, Supplier<Policy> policy) {
        this.directory = directory;
        this.policy = policy;
        this.pending = new PendingEntries(directory.store(), CacheBudget.MAX_UNSENT_COUNTERS / 4, directory.worker());
    }

    void join(CacheBudget budget) {
        Stream.of(accounts, teams, callers).forEach(cache -> budget.add(cache, BYTES_OF_A_CALLER));
    }

    /** Only a caller that has changed has its numbers noted. Otherwise a key with an older answer would undo a newer one's. */
    void note(String tenant, Caller caller) {
        MemberId id = new MemberId(tenant, caller.key(), caller.key() == null ? caller.team() : null);
        Brought brought = new Brought(caller.team(), caller.limits());
        if (brought.equals(callers.getIfPresent(id))) {
            accountOf(tenant, caller);
            return;
        }
        // A user who brings no numbers says nothing of those that the tenant's keys have.
        boolean tellsOfNumbers = caller.key() != null || !caller.limits().isEmpty();
        noteAccount(tellsOfNumbers ? Account.of(caller, policy.get()) : accountOf(tenant, caller));
        if (caller.team() != null) {
            MemberId teamId = new MemberId(tenant, null, caller.team());
            SeenMember team = new SeenMember(null, caller.team(), numbersOf(caller, Level.TEAM));
            SeenMember known = teams.getIfPresent(teamId);
            if ((known == null || (tellsOfNumbers && !team.equals(known))) && add(teamId, team)) {
                teams.put(teamId, team);
            }
        }
        if (caller.key() == null
                || add(id, new SeenMember(caller.key(), caller.team(), numbersOf(caller, Level.KEY)))) {
            callers.put(id, brought);
        }
    }

    /** The caller's tenant. It is noted if it is new, or on another plan or calendar. */
    Account accountOf(String tenant, Caller caller) {
        Account known = accounts.getIfPresent(tenant);
        return known != null && known.describes(caller) ? known : noteAccount(Account.of(caller, policy.get()));
    }

    /** A tenant as this replica has seen it lately. */
    @Nullable
    Account lately(String tenant) {
        return accounts.getIfPresent(tenant);
    }

    /** After a loss, it gives the tenants to write again. Teams and keys are written with their next request. */
    Collection<Account> afterALoss() {
        teams.invalidateAll();
        callers.invalidateAll();
        return accounts.asMap().values();
    }

    Mono<Void> write() {
        return pending.write();
    }

    private Account noteAccount(Account account) {
        if (!account.equals(accounts.getIfPresent(account.tenant()))
                && pending.add(account.tenant(), () -> Stream.of(directory.entryOf(account)))) {
            accounts.put(account.tenant(), account);
        }
        return account;
    }

    private boolean add(MemberId id, SeenMember member) {
        return pending.add(id, () -> Stream.of(directory.entryOf(id.tenant(), member)));
    }

    private @Nullable SeenNumbers numbersOf(Caller caller, Level level) {
        return SeenNumbers.of(policy.get().numbersOf(caller, level));
    }

    private static <K, V> Cache<K, V> recent() {
        return Caffeine.newBuilder()
                .maximumSize(MAX_CALLERS)
                .expireAfterWrite(DirectoryWriter.REFRESH_INTERVAL)
                .executor(Runnable::run)
                .build();
    }
}
