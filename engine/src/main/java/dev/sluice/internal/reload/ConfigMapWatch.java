package dev.sluice.internal.reload;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.load.ConfigMaps;
import dev.sluice.internal.policy.load.Listing;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapList;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import java.time.Duration;
import java.util.Base64;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.util.StringUtils;

/**
 * Lists the labelled ConfigMaps of one namespace, and then follows their changes.
 *
 * <p>A connection can die without either end being told, and an informer takes five minutes or more to notice. So the
 * API server is asked to end each watch early, just before which it sends a bookmark; the client goes on from there. A
 * watch from which not even that has come is given up, and all is listed again.
 */
public final class ConfigMapWatch implements Watch {

    private static final Duration ATTEMPT_INTERVAL = Duration.ofSeconds(2);
    private static final Duration TO_GATHER = Duration.ofMillis(100);
    private static final Duration LIST_DEADLINE = Duration.ofSeconds(20);

    private static final long PAGE = 500;

    private final KubernetesClient client;
    private final String namespace;
    private final Duration longestSilence;
    private final Map<String, ConfigMaps> configMaps = new ConcurrentSkipListMap<>();
    private @Nullable Session session;
    private Listing latest;
    private long nextAttempt = System.nanoTime();

    /** Without a namespace, it watches the client's: in a pod, the pod's own. */
    public ConfigMapWatch(Config config, @Nullable String namespace, Duration longestSilence) {
        this.client = new KubernetesClientBuilder()
                .withConfig(new ConfigBuilder(config)
                        // Over HTTP/2, every new attempt would share the dead connection.
                        .withHttp2Disable(true)
                        .withRequestTimeout((int) LIST_DEADLINE.toMillis())
                        .withRequestRetryBackoffLimit(0)
                        .withWatchReconnectInterval(200)
                        .withWatchReconnectLimit(2)
                        .build())
                .build();
        this.namespace = requireNonNullElse(namespace, requireNonNullElse(config.getNamespace(), "default"));
        this.longestSilence = longestSilence;
        this.latest = listingOf(List.of());
    }

    @Override
    public Listing next() throws InterruptedException {
        if (session == null || !session.awaitChange()) {
            try {
                startOver();
            } catch (KubernetesClientException e) {

                return latest.withError("cannot be watched: " + explain(e));
            }
        }
        latest = listingOf(configMaps.values());
        return latest;
    }

    private void startOver() throws InterruptedException {
        endSession();
        // An API server that fails, or ends each watch at once, is not asked again at once.
        TimeUnit.NANOSECONDS.sleep(nextAttempt - System.nanoTime());
        nextAttempt = System.nanoTime() + ATTEMPT_INTERVAL.toNanos();
        session = new Session();
    }

    private void endSession() {
        if (session != null) {
            session.ended = true;
            session.watch.close();
            session = null;
        }
    }

    private Listing listingOf(Collection<ConfigMaps> all) {
        ConfigMaps files = new ConfigMaps();
        all.forEach(files::addAll);
        return files.listing("the ConfigMaps of namespace " + namespace);
    }

    /** Keeps a ConfigMap's files, and nothing else of it. If they have not changed, those from before stay. */
    private void keep(ConfigMap configMap) {
        Map<String, byte[]> entries = new HashMap<>();
        configMap.getData().forEach((key, text) -> entries.put(key, text.getBytes(UTF_8)));
        configMap
                .getBinaryData()
                .forEach((key, text) -> entries.put(key, Base64.getMimeDecoder().decode(text)));
        ConfigMaps files = new ConfigMaps();
        files.add(configMap.getMetadata().getName(), entries);
        configMaps.merge(
                configMap.getMetadata().getName(), files, (before, now) -> before.isSameAs(now) ? before : now);
    }

    private static String explain(KubernetesClientException failure) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
        return switch (failure.getCode()) {
            case 401, 403 ->
                "the API server says " + failure.getCode() + "; the service account needs list and watch on configmaps";
            default ->
                failure.getCode() > 0
                        ? "the API server says " + failure.getCode()
                        : "the API server does not answer (" + cause.getClass().getSimpleName() + ")";
        };
    }

    @Override
    public void close() {
        endSession();
        client.close();
    }

    /** One list, and the watch that goes on from it. */
    private final class Session implements Watcher<ConfigMap> {

        private final Semaphore news = new Semaphore(0);
        private final io.fabric8.kubernetes.client.Watch watch;
        private volatile long lastHeard;
        private volatile boolean ended;

        Session() {
            var labelled = client.configMaps().inNamespace(namespace).withLabel(ConfigMaps.LABEL, "true");
            Set<String> listed = new HashSet<>();
            ConfigMapList list = null;
            do {
                list = labelled.list(new ListOptionsBuilder()
                        .withLimit(PAGE)
                        .withContinue(list == null ? null : list.getMetadata().getContinue())
                        .build());
                for (ConfigMap configMap : list.getItems()) {
                    listed.add(configMap.getMetadata().getName());
                    keep(configMap);
                }
            } while (StringUtils.hasText(list.getMetadata().getContinue()));
            configMaps.keySet().retainAll(listed);
            lastHeard = System.nanoTime();
            watch = labelled.watch(
                    new ListOptionsBuilder()
                            .withResourceVersion(list.getMetadata().getResourceVersion())
                            .withAllowWatchBookmarks(true)
                            .withTimeoutSeconds(Math.max(1, longestSilence.toSeconds() * 3 / 5))
                            .build(),
                    this);
        }

        /** Waits for a change. False if the watch cannot be trusted any more. */
        boolean awaitChange() throws InterruptedException {
            for (long left = patience(); left > 0 && !ended; left = patience()) {
                if (news.tryAcquire(left, TimeUnit.NANOSECONDS)) {
                    // One apply may be thousands of changes.
                    Thread.sleep(TO_GATHER.toMillis());
                    news.drainPermits();
                    return true;
                }
            }
            return false;
        }

        private long patience() {
            return lastHeard + longestSilence.toNanos() - System.nanoTime();
        }

        @Override
        public void eventReceived(Action action, ConfigMap configMap) {
            if (ended) {
                return;
            }
            lastHeard = System.nanoTime();
            switch (action) {
                case ADDED, MODIFIED -> keep(configMap);
                case DELETED -> configMaps.remove(configMap.getMetadata().getName());
                case ERROR -> ended = true;
                case BOOKMARK -> {
                    return;
                }
            }
            news.release();
        }

        @Override
        public void onClose(WatcherException cause) {
            ended = true;
            news.release();
        }
    }
}
