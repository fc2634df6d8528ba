package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.ApiServer;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Processes;
import dev.sluice.testing.Upstream;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.FileSystemUtils;
import org.springframework.util.ReflectionUtils;

/** The manifests, as Kustomize renders them. */
class KubernetesIT {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    /** Stands for the Kustomization that the manual has a user write, in a directory of its own. */
    private static final String OWN = "own";

    @TempDir
    Path directory;

    @ParameterizedTest
    @ValueSource(strings = {"base", "overlays/trial", OWN})
    void everyFieldIsInTheKubernetesModel(String kustomization) throws IOException {
        String rendered = render(kustomization);

        assertThat(unknownFields(parse(rendered))).isEmpty();
        assertThat(unknownFields(parse(rendered.replace("readOnlyRootFilesystem", "readOnlyRootFileSystem"))))
                .contains("readOnlyRootFileSystem");
        assertThat(unknownFields(parse(rendered.replace("autoscaling/v2", "autoscaling/v9"))))
                .isNotEmpty();
        assertThat(rendered).doesNotContain("kind: Secret");
        assertThat(named(parse(rendered), Service.class, "sluice").getSpec().getPorts())
                .map(port -> port.getTargetPort().getStrVal())
                .containsExactly("traffic");
    }

    /** Only names of hosts and the mount's path differ from a pod's. Redis is down, which no probe may mind. */
    @ParameterizedTest
    @ValueSource(strings = {"overlays/trial", OWN})
    void theJarBootsOnWhatTheManifestsGiveIt(String overlay) throws IOException {
        List<HasMetadata> objects = parse(render(overlay));
        PodSpec pod = named(objects, Deployment.class, "sluice")
                .getSpec()
                .getTemplate()
                .getSpec();
        Container container = pod.getContainers().get(0);
        try (ApiServer api = new ApiServer();
                Upstream upstream = new Upstream()) {
            ConfigMap config = named(
                    objects,
                    ConfigMap.class,
                    pod.getVolumes().get(0).getConfigMap().getName());
            Path mount = Files.createDirectory(directory.resolve("mount"));
            for (Map.Entry<String, String> file : config.getData().entrySet()) {
                Files.writeString(
                        mount.resolve(file.getKey()), file.getValue().replace("http://api:80", upstream.url()));
            }
            Map<String, String> environment = new HashMap<>(Map.of(
                    "KUBERNETES_SERVICE_HOST",
                    Loopback.HOST,
                    "KUBERNETES_SERVICE_PORT",
                    "" + api.port(),
                    "KUBERNETES_MASTER",
                    Loopback.url(api.port()),
                    "KUBERNETES_NAMESPACE",
                    config.getMetadata().getNamespace(),
                    "KUBERNETES_AUTH_TRYKUBECONFIG",
                    "false"));
            for (EnvVar variable : container.getEnv()) {
                String value = variable.getValue() != null
                        ? variable.getValue()
                        : variable.getValueFrom().getSecretKeyRef().getKey().equals("url") ? "redis://redis:6379" : "";
                environment.put(
                        variable.getName(),
                        value.replace(container.getVolumeMounts().get(0).getMountPath(), mount.toString())
                                .replace("redis:6379", Loopback.HOST + ":" + Loopback.freePort()));
            }
            assertThat(container.getArgs()).containsExactly("run");

            try (Jar jar = Jar.run(directory, environment)) {
                Function<Probe, Integer> probe = which ->
                        jar.management().status("GET " + which.getHttpGet().getPath());
                assertThat(Stream.of(
                                        container.getStartupProbe(),
                                        container.getLivenessProbe(),
                                        container.getReadinessProbe())
                                .map(probe))
                        .containsExactly(200, 200, 503);

                objects.stream().filter(ConfigMap.class::isInstance).forEach(object -> api.apply((ConfigMap) object));
                await().atMost(Duration.ofSeconds(30))
                        .until(() -> jar.store("policy/tenants").equals(overlay.equals(OWN) ? "1" : "2"));

                assertThat(probe.apply(container.getReadinessProbe())).isEqualTo(200);
                assertThat(jar.store("policy/errors")).isEqualTo("0");
                assertThat(jar.store("state")).isEqualTo("failing");
                assertThat(jar.client().send("GET /hello").remaining("hourly")).isEqualTo(59);
                assertThat(upstream.seen()).hasSize(1);
            }
        }
    }

    @Test
    void checkReadsWhatGetsApplied() throws IOException, InterruptedException {
        Files.writeString(directory.resolve("all.yaml"), render(OWN));
        try (Jar jar = new Jar(directory, "check", "all.yaml")) {
            assertThat(jar.exitCode()).isZero();
            assertThat(jar.output()).isEqualTo("OK: 7 limits, 3 plans, 1 tenant, 1 key\n");
        }
    }

    @Test
    void productionHasNoSamples() throws IOException {
        assertThat(render("overlays/production")).doesNotContain("sluice.dev/policy", "http://api");
        assertThat(render(OWN))
                .contains("image: registry.example.com/sluice:0.3.0")
                .doesNotContain("globex");
    }

    private String render(String kustomization) throws IOException {
        Path k8s = Path.of("../k8s").toRealPath();
        if (!kustomization.equals(OWN)) {
            return Processes.outputOf(
                    "kubectl", "kustomize", k8s.resolve(kustomization).toString());
        }
        Path own = directory.resolve("own");
        FileSystemUtils.copyRecursively(k8s, directory.resolve("sluice/k8s"));
        FileSystemUtils.copyRecursively(k8s.resolve("overlays/trial"), own);
        Files.writeString(
                own.resolve("kustomization.yaml"),
                Files.readString(Path.of("../docs/kubernetes.md"))
                        .split("```yaml", -1)[1]
                        .split("```", -1)[0]);
        return Processes.outputOf("kubectl", "kustomize", own.toString());
    }

    private static List<HasMetadata> parse(String documents) {
        return Stream.of(documents.split("(?m)^---$", -1))
                .map(document -> YAML.<HasMetadata>unmarshal(document))
                .toList();
    }

    private static <T extends HasMetadata> T named(List<HasMetadata> objects, Class<T> kind, String name) {
        return objects.stream()
                .filter(kind::isInstance)
                .map(kind::cast)
                .filter(object -> object.getMetadata().getName().equals(name))
                .findAny()
                .orElseThrow();
    }

    /** The model keeps what it does not know as "additional properties", at any depth. */
    private static List<String> unknownFields(Object value) {
        if (value instanceof GenericKubernetesResource unknown) {
            return List.of(unknown.getApiVersion() + " " + unknown.getKind());
        }
        if (value instanceof Collection<?> items) {
            return items.stream().flatMap(item -> unknownFields(item).stream()).toList();
        }
        List<String> unknown = new ArrayList<>();
        if (value != null && value.getClass().getPackageName().startsWith("io.fabric8")) {
            for (Method getter : value.getClass().getDeclaredMethods()) {
                if (getter.getName().startsWith("get") && getter.getParameterCount() == 0) {
                    Object part = ReflectionUtils.invokeMethod(getter, value);
                    unknown.addAll(
                            getter.getName().equals("getAdditionalProperties")
                                    ? ((Map<?, ?>) part)
                                            .keySet().stream()
                                                    .map(String::valueOf)
                                                    .toList()
                                    : unknownFields(part));
                }
            }
        }
        return unknown;
    }
}
