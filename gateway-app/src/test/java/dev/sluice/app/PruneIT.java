package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.request.Pairs;
import dev.sluice.testing.Processes;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.util.FileSystemUtils;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** {@code k8s/apply} and the real kubectl, against as much of an API server as those two need. */
class PruneIT {

    private static final Map<String, List<String>> KINDS = Map.of(
            "v1", List.of("Namespace", "ConfigMap", "Service", "ServiceAccount"),
            "apps/v1", List.of("Deployment"),
            "autoscaling/v2", List.of("HorizontalPodAutoscaler"),
            "policy/v1", List.of("PodDisruptionBudget"),
            "networking.k8s.io/v1", List.of("NetworkPolicy"),
            "rbac.authorization.k8s.io/v1", List.of("Role", "RoleBinding"));
    private static final String CONFIG_MAPS = "/api/v1/namespaces/sluice/configmaps";

    @TempDir
    Path directory;

    @AutoClose
    final Upstream server = new Upstream();

    private final Map<String, JsonNode> objects = new ConcurrentSkipListMap<>();

    @Test
    void aTenantThatIsTakenOutIsDeletedAndNothingElse() throws IOException {
        server.answer((request, response) -> request.receive()
                .aggregate()
                .asString()
                .defaultIfEmpty("")
                .flatMap(body -> {
                    Object answer = answer(request.method().name(), URI.create(request.uri()), body);
                    return response.status(answer == null ? 404 : 200)
                            .header("Content-Type", "application/json")
                            .sendString(Mono.justOrEmpty(answer).map(JsonMapper.shared()::writeValueAsString))
                            .then();
                }));
        Path manifests = directory.resolve("k8s");
        FileSystemUtils.copyRecursively(Path.of("../k8s"), manifests);
        Path overlay = manifests.resolve("overlays/trial/kustomization.yaml");
        Path byHand = Files.writeString(
                directory.resolve("initech.yaml"),
                Files.readString(manifests.resolve("overlays/trial/policies/acme.yaml"))
                        .replace("acme", "initech"));
        run("../k8s/apply", manifests + "/overlays/trial");
        run("kubectl", "apply", "--namespace=sluice", "--filename=" + byHand);
        Set<String> expected = new TreeSet<>(objects.keySet());

        Files.writeString(overlay, Files.readString(overlay).replace("  - policies/globex.yaml\n", ""));
        String output = run("../k8s/apply", manifests + "/overlays/trial");

        assertThat(expected.remove(CONFIG_MAPS + "/sluice-tenant-globex")).isTrue();
        assertThat(objects.keySet()).isEqualTo(expected).contains(CONFIG_MAPS + "/sluice-tenant-initech");
        assertThat(output).contains("configmap/sluice-tenant-globex pruned");
    }

    private String run(String... command) throws IOException {
        Path none = Files.writeString(directory.resolve("kubeconfig"), "");
        return Processes.outputOf(Stream.concat(
                        Stream.of(command),
                        Stream.of(
                                "--server=" + server.url(),
                                "--kubeconfig=" + none,
                                "--cache-dir=" + directory.resolve("cache"),
                                "--validate=false",
                                "--openapi-patch=false"))
                .toArray(String[]::new));
    }

    /** Null for a 404. A patch changes nothing. */
    private Object answer(String method, URI uri, String body) {
        String path = uri.getPath();
        if (method.equals("POST")) {
            ObjectNode created = (ObjectNode) JsonMapper.shared().readTree(body);
            String name = created.at("/metadata/name").asString();
            created.withObject("/metadata").put("uid", path + name);
            objects.put(path + "/" + name, created);
            return created;
        }
        if (path.equals(CONFIG_MAPS)) {
            List<String> selector = List.of(
                    Pairs.inQuery(uri.toString(), "labelSelector").get(0).split(",", -1));
            List<JsonNode> items = objects.entrySet().stream()
                    .filter(object -> object.getKey().startsWith(CONFIG_MAPS))
                    .map(Map.Entry::getValue)
                    .filter(object -> object.at("/metadata/labels")
                            .propertyStream()
                            .map(label ->
                                    label.getKey() + "=" + label.getValue().asString())
                            .toList()
                            .containsAll(selector))
                    .toList();
            return Map.of("apiVersion", "v1", "kind", "ConfigMapList", "items", items);
        }
        return method.equals("DELETE")
                ? objects.remove(path)
                : objects.containsKey(path) ? objects.get(path) : discovery(path);
    }

    private static Object discovery(String path) {
        if (path.equals("/api")) {
            return Map.of("kind", "APIVersions", "versions", List.of("v1"));
        }
        if (path.equals("/apis")) {
            return Map.of(
                    "kind",
                    "APIGroupList",
                    "groups",
                    KINDS.keySet().stream()
                            .filter(version -> version.contains("/"))
                            .map(version -> Map.of(
                                    "name",
                                    version.split("/", 2)[0],
                                    "versions",
                                    List.of(Map.of("groupVersion", version, "version", version.split("/", 2)[1]))))
                            .toList());
        }
        String version = path.replaceFirst("^/apis?/", "");
        return !KINDS.containsKey(version)
                ? null
                : Map.of(
                        "kind",
                        "APIResourceList",
                        "groupVersion",
                        version,
                        "resources",
                        KINDS.get(version).stream()
                                .map(kind -> Map.of(
                                        "name",
                                        kind.toLowerCase(Locale.ROOT) + "s",
                                        "kind",
                                        kind,
                                        "namespaced",
                                        !kind.equals("Namespace")))
                                .toList());
    }
}
