package dev.sluice.internal.reload;

import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.load.InvalidPolicyException;
import dev.sluice.internal.policy.load.LastGood;
import dev.sluice.internal.policy.load.Listing;
import dev.sluice.internal.policy.load.LoadedPolicy;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.policy.load.Problem;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** The policy in force. Requests read it without a lock; everything else here may block, and runs in the background. */
public final class LivePolicy implements PolicySource, AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(LivePolicy.class);
    private static final int MAX_SHOWN = 20;

    private final PolicyLoader loader;
    private final BackgroundScheduler scheduler;
    private final LastGoodStore lastGoodStore;
    private final List<Watch> watches = new CopyOnWriteArrayList<>();
    private volatile List<String> leftOut = List.of();
    private volatile LoadedPolicy loaded = new LoadedPolicy(null, "", List.of(), List.of(), List.of());

    public LivePolicy(
            Visibility visibility,
            KeyValueStore documents,
            TimeSource clock,
            BackgroundScheduler scheduler,
            MeterRegistry meters) {
        this.loader = new PolicyLoader(clock::now, visibility);
        this.scheduler = scheduler;
        this.lastGoodStore = new LastGoodStore(documents);
        Gauge.builder("sluice.policy.version", () -> Long.parseLong("0" + loaded.version(), 16))
                .register(meters);
        Gauge.builder("sluice.policy.errors", () -> loaded.errors().size()).register(meters);
        Gauge.builder("sluice.policy.tenants", this::tenants).register(meters);
    }

    /** Reads the directory now, and throws an {@link InvalidPolicyException} unless that gives a policy. */
    public LivePolicy watching(Path directory) {
        DirectoryWatch watch = new DirectoryWatch(directory);
        try {
            update(watch.first(), true);
        } catch (InvalidPolicyException e) {
            watch.close();
            throw e;
        }
        return watching(watch);
    }

    /** Follows a watch. There is no policy until the watch has delivered one. */
    public LivePolicy watching(Watch watch) {
        scheduler.repeat("policies", Duration.ZERO, () -> update(watch.next(), false));
        scheduler.repeat("last good versions", LastGoodStore.TICK, () -> lastGoodStore.keep(this));
        watches.add(watch);
        return this;
    }

    @Override
    public @Nullable Policy current() {
        return loaded.policy();
    }

    /** What the health endpoint shows. */
    public PolicyStatus status() {
        LoadedPolicy now = loaded;
        return new PolicyStatus(
                now.policy() == null ? "none" : now.version(),
                tenants(),
                now.errors().size(),
                now.errors().stream().limit(MAX_SHOWN).map(Problem::toString).toList(),
                now.consequences(),
                leftOut);
    }

    String version() {
        return loaded.version();
    }

    List<String> held() {
        return loaded.held();
    }

    synchronized boolean hasUngrantedFiles() {
        return loader.hasUngrantedFiles();
    }

    synchronized LastGood lastGood() {
        return loader.lastGood();
    }

    synchronized void recall(LastGood known) {
        LoadedPolicy better = loader.recall(known);
        if (better != null) {
            publish(better);
        }
    }

    private int tenants() {
        Policy policy = current();
        return policy == null ? 0 : policy.tenants().size();
    }

    /**
     * Loads a listing. The first policy waits for the store's last good versions, so that no request finds its tenant
     * missing.
     */
    private synchronized void update(Listing listing, boolean mustLoad) {
        LoadedPolicy next = loader.update(listing);
        if (mustLoad && (next.policy() == null || next.errors().stream().anyMatch(Problem::isAboutWhatIsNotSeen))) {
            throw new InvalidPolicyException(next.problems());
        }
        if (current() == null && loader.hasUngrantedFiles()) {
            next = lastGoodStore.tryToRead().map(loader::recall).orElse(next);
        }
        publish(next);
    }

    private void publish(LoadedPolicy next) {
        LoadedPolicy before = loaded;
        loaded = next;
        Set<Problem> known = Set.copyOf(before.problems());
        List<Problem> fresh = next.problems().stream()
                .filter(problem -> !known.contains(problem))
                .toList();
        fresh.stream()
                .limit(MAX_SHOWN)
                .forEach(problem -> log.atLevel(problem.isError() ? Level.ERROR : Level.WARN)
                        .log("{}", problem));
        if (fresh.size() > MAX_SHOWN) {
            log.warn("There are {} more problems, which `sluice check` lists", fresh.size() - MAX_SHOWN);
        }
        next.consequences().stream()
                .filter(sentence -> !before.consequences().contains(sentence))
                .forEach(sentence -> log.warn("{}", sentence));
        Policy policy = next.policy();
        if (policy != null && !next.version().equals(before.version())) {
            log.info("Policy {} is in force: {}", next.version(), Phrases.counted(policy.counts()));
            leftOut = policy.allLimits()
                    .filter(policy::leavesOut)
                    .map(Limit::name)
                    .distinct()
                    .limit(MAX_SHOWN)
                    .toList();
            if (!leftOut.isEmpty()) {
                log.warn("These limits are left out: {}", Phrases.listed(leftOut));
            }
        } else if (next.errors().isEmpty() && !before.errors().isEmpty()) {
            log.info("Policy {} has no errors now", next.version());
        }
    }

    @Override
    public void close() {
        watches.forEach(Watch::close);
    }
}
