package dev.sluice.filter;

import static dev.sluice.filter.DirectoryReloadTest.awaitError;
import static dev.sluice.filter.DirectoryReloadTest.awaitKey;
import static dev.sluice.filter.DirectoryReloadTest.policyStatus;
import static dev.sluice.filter.DirectoryReloadTest.status;
import static dev.sluice.testing.MountedVolume.tenant;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.load.ConfigMaps;
import dev.sluice.internal.reload.ConfigMapWatch;
import dev.sluice.internal.reload.LivePolicy;
import dev.sluice.internal.reload.PolicyStatus;
import dev.sluice.internal.store.MemoryKeyValueStore;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.testing.ApiServer;
import dev.sluice.testing.BadLink;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Upstream;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.ConfigMapListBuilder;
import io.fabric8.kubernetes.api.model.WatchEvent;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.boot.availability.ApplicationAvailability;
import org.springframework.boot.availability.ReadinessState;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import reactor.core.publisher.Mono;

@Tag("slow")
class ConfigMapReloadTest {
    private static final String PLATFORM = "plans: {anonymous: reject, pro: {daily: 1000/d}}";

    @Configuration(proxyBeanMethods = false)
    static class Cluster {
        @Bean
        Config config(Environment environment) {
            return configFor(environment.getRequiredProperty("api"));
        }
    }

    @AutoClose
    private final ApiServer api = new ApiServer();

    @AutoClose
    private final BadLink link = new BadLink(api.port());

    @AutoClose
    private final BackgroundScheduler scheduler = new BackgroundScheduler();

    @BeforeEach
    void start() {
        scheduler.start();
    }

    @Test
    void createEditBreakAndDelete() throws IOException {
        try (TestGateway gateway = gateway("1h").start()) {
            awaitError(gateway, "expected a ConfigMap named sluice-platform");
            assertThat(readiness(gateway)).isEqualTo(ReadinessState.REFUSING_TRAFFIC);
            assertThat(status(gateway, "ka")).isEqualTo(503);

            api.apply("sluice-platform", PLATFORM);
            api.apply("a", tenant("a", "pro", "ka"));
            api.apply("b", tenant("b", "pro", "kb"));
            awaitKey(gateway, "kb", 200);
            assertThat(readiness(gateway)).isEqualTo(ReadinessState.ACCEPTING_TRAFFIC);

            api.apply("b", tenant("b", "pr0", "kb"));
            api.apply("a", tenant("a", "pro", "rotated"));
            awaitKey(gateway, "rotated", 200);
            awaitError(gateway, "configmap/b/policy.yaml:2: error: plan");
            assertThat(status(gateway, "ka")).isEqualTo(401);
            assertThat(status(gateway, "kb")).isEqualTo(200);

            api.delete("b");
            awaitKey(gateway, "kb", 401);
            assertThat(policyStatus(gateway)).returns(0, PolicyStatus::errors).returns(1, PolicyStatus::tenants);
        }
    }

    @Test
    void onlyLabelledConfigMapsOfItsNamespaceCount() throws IOException {
        api.apply("sluice-platform", PLATFORM);
        api.apply(ApiServer.policy("far", tenant("far", "pro", "far"))
                .edit()
                .editMetadata()
                .withNamespace("other")
                .endMetadata()
                .build());
        api.apply(unlabelled(ApiServer.policy("plain", tenant("plain", "pro", "plain"))));
        api.apply("a", tenant("a", "pro", "ka"));
        try (TestGateway gateway = gateway("1h").start()) {
            awaitKey(gateway, "ka", 200);
            assertThat(policyStatus(gateway)).returns(1, PolicyStatus::tenants);

            api.apply(unlabelled(ApiServer.policy("a", tenant("a", "pro", "ka"))));
            awaitKey(gateway, "ka", 401);
        }
    }

    @Test
    void aWatchThatDiesSilentlyIsReplaced() throws IOException {
        api.apply("sluice-platform", PLATFORM);
        api.apply("a", tenant("a", "pro", "ka"));
        try (TestGateway gateway = gateway("2s").start()) {
            awaitKey(gateway, "ka", 200);

            link.silenceOpenConnections();
            api.delete("a");

            awaitKey(gateway, "ka", 401);
        }
    }

    @Test
    void thePolicyStaysWhileTheApiServerIsAway() throws IOException {
        api.apply("sluice-platform", PLATFORM);
        api.apply("a", tenant("a", "pro", "ka"));
        try (TestGateway gateway = gateway("1h").start()) {
            awaitKey(gateway, "ka", 200);

            link.pointAt(Loopback.freePort());
            link.cutOpenConnections();
            awaitError(gateway, "cannot be watched: the API server does not answer");
            api.delete("a");
            api.apply("b", tenant("b", "pro", "kb"));
            assertThat(status(gateway, "ka")).isEqualTo(200);
            assertThat(readiness(gateway)).isEqualTo(ReadinessState.ACCEPTING_TRAFFIC);

            link.pointAt(api.port());
            awaitKey(gateway, "kb", 200);
            assertThat(status(gateway, "ka")).isEqualTo(401);
            assertThat(policyStatus(gateway)).returns(0, PolicyStatus::errors);
        }
    }

    /** The mock sends no bookmarks, so this server does as a real one would: a bookmark, and then the end of the watch. */
    @Test
    void aQuietWatchWithBookmarksIsResumedWithoutListingAgain() {
        KubernetesSerialization json = new KubernetesSerialization();
        AtomicInteger version = new AtomicInteger(1);
        try (Upstream server = new Upstream();
                LivePolicy policy = new LivePolicy(
                        Visibility.FULL,
                        new MemoryKeyValueStore(),
                        TimeSource.system(),
                        scheduler,
                        new SimpleMeterRegistry())) {
            server.answer((request, response) -> request.uri().contains("watch=true")
                    ? response.sendWebsocket((in, out) -> out.sendString(Mono.delay(Duration.ofMillis(100))
                            .map(tick -> json.asJson(new WatchEvent(bookmark(version.incrementAndGet()), "BOOKMARK")))))
                    : response.sendString(Mono.just(json.asJson(new ConfigMapListBuilder()
                            .withNewMetadata()
                            .withResourceVersion("1")
                            .endMetadata()
                            .withItems(ApiServer.policy("sluice-platform", PLATFORM))
                            .build()))));
            policy.watching(new ConfigMapWatch(configFor(server.url()), null, Duration.ofSeconds(3)));

            await().atMost(Duration.ofSeconds(30)).until(() -> version.get() > 12);

            assertThat(server.seen())
                    .filteredOn(seen -> !seen.uri().contains("watch=true"))
                    .hasSize(1);
            assertThat(server.seen().get(5).uri())
                    .contains("resourceVersion=5", "allowWatchBookmarks=true", "timeoutSeconds=1");
        }
    }

    @Test
    void oneEditAmongTwoThousandTenantsParsesOneFile() {
        api.apply("sluice-platform", PLATFORM);
        IntStream.range(0, 2000).forEach(i -> api.apply("t" + i, tenant("t" + i, "pro", "k" + i)));
        try (LivePolicy policy = new LivePolicy(
                Visibility.FULL,
                new MemoryKeyValueStore(),
                TimeSource.system(),
                scheduler,
                new SimpleMeterRegistry())) {
            policy.watching(new ConfigMapWatch(configFor(Loopback.url(api.port())), null, Duration.ofHours(1)));
            Set<Tenant> before = Collections.newSetFromMap(new IdentityHashMap<>());
            before.addAll(await().atMost(Duration.ofSeconds(60))
                    .until(policy::current, Objects::nonNull)
                    .tenants());

            api.apply("t7", tenant("t7", "pro", "rotated"));

            await().atMost(Duration.ofSeconds(60))
                    .until(() -> policy.current().ownerOf("rotated", Instant.EPOCH) != null);
            assertThat(policy.current().tenants())
                    .hasSize(2000)
                    .filteredOn(tenant -> !before.contains(tenant))
                    .map(Tenant::name)
                    .containsExactly("t7");
        }
    }

    private TestGateway gateway(String longestSilence) {
        return new TestGateway()
                .policyRoute()
                .with(Cluster.class)
                .set(
                        "api=" + Loopback.url(link.port()),
                        "sluice.policies.kubernetes.enabled=true",
                        "sluice.policies.kubernetes.longest-silence=" + longestSilence);
    }

    private static Config configFor(String url) {
        return new ConfigBuilder(Config.empty())
                .withMasterUrl(url)
                .withNamespace(ApiServer.NAMESPACE)
                .build();
    }

    private static ConfigMap bookmark(int version) {
        return new ConfigMapBuilder()
                .withNewMetadata()
                .withResourceVersion("" + version)
                .endMetadata()
                .build();
    }

    private static ConfigMap unlabelled(ConfigMap configMap) {
        return configMap
                .edit()
                .editMetadata()
                .removeFromLabels(ConfigMaps.LABEL)
                .endMetadata()
                .build();
    }

    private static ReadinessState readiness(TestGateway gateway) {
        return gateway.bean(ApplicationAvailability.class).getReadinessState();
    }
}
