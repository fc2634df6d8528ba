package dev.sluice.internal.policy;

import org.jspecify.annotations.Nullable;

/** Whose counters a limit has, by the smallest part of a tenant that it counts by. */
public enum Level {
    TENANT,
    TEAM,
    USER,
    KEY;

    /** Why one team or key cannot have a number of its own for a limit; null if it can. Others would count in the same counters. */
    public @Nullable String objectionTo(Limit limit) {
        if (limit.level().compareTo(this) >= 0) {
            return null;
        }
        return this == KEY
                ? "a key can have its own number only for a limit that is counted by key"
                : "a team can have its own number only for a limit that is counted by team, key or user";
    }
}
