package dev.sluice.cli.docs;

import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import org.springframework.util.StringUtils;

/** What a caller on the public page shows, which decides what stands for its key and its account. */
enum Credentials {
    NONE(""),
    KEY("Send your API key as X-API-Key or Authorization: Bearer."),
    TOKEN("Send your access token as Authorization: Bearer."),
    BOTH("Send your API key or your access token as Authorization: Bearer.");

    final String advice;

    Credentials(String advice) {
        this.advice = advice;
    }

    /** A policy does not say whether the gateway verifies JWTs. Its keys and its limits by user are signs of that. */
    static Credentials suggestedBy(Policy policy) {
        boolean hasUsers = policy.allLimits().anyMatch(limit -> limit.countsBy(By.Kind.USER));
        boolean countsKeys = policy.platform().plans().entrySet().stream()
                .filter(plan -> !plan.getKey().equals(Caller.ANONYMOUS_PLAN))
                .flatMap(plan -> plan.getValue().all().stream())
                .anyMatch(limit -> limit.countsBy(By.Kind.KEY));
        if (policy.keys().isEmpty()) {
            return hasUsers && !countsKeys ? TOKEN : BOTH;
        }
        return hasUsers ? BOTH : KEY;
    }

    Credentials onThePlan(String plan) {
        return plan.equals(Caller.ANONYMOUS_PLAN) ? NONE : this;
    }

    /** Whether the address stands in for this entry of {@code by}. */
    boolean lacks(By by) {
        return by.kind() == By.Kind.KEY ? this == NONE || this == TOKEN : by.kind() == By.Kind.TENANT && this == NONE;
    }

    String titleOf(String plan) {
        return !plan.equals(Caller.ANONYMOUS_PLAN)
                ? StringUtils.capitalize(plan)
                : this == TOKEN ? "Without a token" : this == KEY ? "Without an API key" : "Without a key or a token";
    }
}
