package dev.sluice.internal.admission;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Limit;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Names one limit's state for one subject, as {@code {owner}limit:subject}. All three are digests, so the name has a
 * fixed length and none of the client's text.
 *
 * <p>The owner is the tenant, or else the subject itself. It stands in braces so that Redis Cluster keeps an
 * owner's counters in one slot.
 *
 * @param tenant whose it is; null if it is no tenant's
 */
public record Counter(String id, @Nullable String tenant) {

    private static final int OWNER_LENGTH = 8;
    private static final int SUBJECT_LENGTH = 16;

    /**
     * Compares the ids. It is spelt out, because a record's own methods are slow until fully compiled and every request
     * needs them often.
     */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Counter counter && id.equals(counter.id);
    }

    @Override
    public int hashCode() {
        return id.hashCode();
    }

    /** The counter of a subject, among those of {@code tenant} if there is one. */
    public static Counter of(Limit limit, @Nullable String tenant, List<String> subject) {
        List<String> parts = new ArrayList<>(subject);
        parts.add(requireNonNullElse(tenant, ""));
        String digest = Digests.of(parts);
        String owner = tenant == null ? digest : Digests.of(List.of(tenant));
        return new Counter(
                "{" + owner.substring(0, OWNER_LENGTH) + "}" + limit.id() + ":"
                        + digest.substring(OWNER_LENGTH, OWNER_LENGTH + SUBJECT_LENGTH),
                tenant);
    }

    /**
     * Where a store keeps the latest month that its owner has used. A counter that is new or has been idle joins that. By a new billing day alone, it
     * could start in a month that has been billed.
     */
    public Counter ownersMonth() {
        return new Counter(id.substring(0, id.indexOf('}') + 1) + "month", tenant);
    }

    /** Where a store keeps what running requests have reserved of it. */
    public Counter reserves() {
        return new Counter(id + ".r", tenant);
    }

    /** The name under which a store keeps its ledger. */
    public Counter ledger() {
        return new Counter(id + ".l", tenant);
    }

    /** The counter that has this id under a limit; null if the id is of another limit, or is none. */
    public static @Nullable Counter withId(String id, Limit limit, @Nullable String tenant) {
        String form =
                "\\{[\\w-]{" + OWNER_LENGTH + "}}" + Pattern.quote(limit.id()) + ":[\\w-]{" + SUBJECT_LENGTH + "}";
        return id.matches(form) ? new Counter(id, limit.perTenant() ? tenant : null) : null;
    }

    /** The id of the limit that a tenant's counter is under; null if the text is not the id of one of this tenant's counters. */
    public static @Nullable String limitIdIn(String id, String tenant) {
        Matcher parts = Pattern.compile("\\{(.{" + OWNER_LENGTH + "})}([\\w-]{1,16}):[\\w-]{" + SUBJECT_LENGTH + "}")
                .matcher(id);
        return parts.matches() && Digests.of(List.of(tenant)).startsWith(parts.group(1)) ? parts.group(2) : null;
    }

    /** The same subject's counter under another limit. */
    Counter under(Limit limit) {
        return new Counter(
                id.substring(0, OWNER_LENGTH + 2) + limit.id() + id.substring(id.length() - SUBJECT_LENGTH - 1),
                tenant);
    }
}
