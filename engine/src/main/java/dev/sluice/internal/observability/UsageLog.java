package dev.sluice.internal.observability;

import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.policy.Phrases;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs, once each, the figures of usage that an upstream sends and no description of an API explains. */
public final class UsageLog implements RequestListener {

    private static final Logger log = LoggerFactory.getLogger(UsageLog.class);
    private static final int MAX_NAMES = 100;

    private final Set<String> logged = ConcurrentHashMap.newKeySet();

    @Override
    public void ended(RequestSummary summary) {
        RequestSummary.Tokens tokens = summary.tokens();
        if (tokens != null) {
            for (String figure : tokens.doubts()) {
                if (logged.size() < MAX_NAMES && logged.add(figure)) {
                    log.warn(
                            "The usage of route {} is uncertain, because of {}. Such calls are charged the larger reading of their figures, and marked as estimated",
                            summary.decisions().get(0).route(),
                            Phrases.quoted(figure));
                }
            }
        }
    }
}
