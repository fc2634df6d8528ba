package dev.sluice.internal.keys;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.limiter.LocalLimit;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs, once for each tenant, a number that a caller has brought and that its limit cannot have. */
public final class InvalidNumbersLog {

    private static final Logger log = LoggerFactory.getLogger(InvalidNumbersLog.class);
    private static final int MAX_REMEMBERED = 20_000;

    private final Set<List<String>> logged = Collections.newSetFromMap(Caffeine.newBuilder()
            .maximumSize(MAX_REMEMBERED)
            .executor(Runnable::run)
            .<List<String>, Boolean>build()
            .asMap());

    /** One mistake in a service is every tenant's. What is over this limit is logged with a later request. */
    private final LocalLimit lines;

    /** The clock gives microseconds. */
    public InvalidNumbersLog(LongSupplier clock) {
        this.lines = new LocalLimit(1, Duration.ofSeconds(1), 100, clock);
    }

    public void check(Caller caller, Policy policy) {
        if (caller.limits().isEmpty()) {
            return;
        }
        policy.checkNumbersOf(caller, (name, why) -> {
            List<String> mistake = List.of(requireNonNullElse(caller.tenant(), "(none)"), name, why);
            if (!logged.contains(mistake) && lines.waitMicros("") == 0 && logged.add(mistake)) {
                lines.charge("");
                log.warn(
                        "Tenant {}: the number {} for {} from {} is ignored, and the policy's holds: {}",
                        Phrases.printable(mistake.get(0)),
                        Phrases.quoted(caller.limits().getOrDefault(name, "")),
                        Phrases.quoted(name),
                        OwnNumbers.of(caller).origin(),
                        Phrases.printable(why));
            }
        });
    }
}
