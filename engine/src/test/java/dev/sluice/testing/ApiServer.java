package dev.sluice.testing;

import dev.sluice.internal.policy.load.ConfigMaps;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.NonDeletingOperation;
import io.fabric8.kubernetes.client.server.mock.KubernetesCrudDispatcher;
import io.fabric8.kubernetes.client.server.mock.KubernetesMockServer;
import io.fabric8.mockwebserver.Context;
import io.fabric8.mockwebserver.MockWebServer;
import java.net.InetAddress;
import java.util.HashMap;

/** Fabric8's mock of the Kubernetes API server, over HTTP. */
public final class ApiServer implements AutoCloseable {
    public static final String NAMESPACE = "sluice";

    /** Held here, or the level would be collected with it. It logs every request. */
    private static final java.util.logging.Logger chatter =
            java.util.logging.Logger.getLogger(MockWebServer.class.getName());

    private final KubernetesMockServer server = new KubernetesMockServer(
            new Context(), new MockWebServer(), new HashMap<>(), new KubernetesCrudDispatcher(), false);
    private final KubernetesClient client;

    public ApiServer() {
        chatter.setLevel(java.util.logging.Level.WARNING);
        server.init(InetAddress.getLoopbackAddress(), 0);
        client = server.createClient();
    }

    public int port() {
        return server.getPort();
    }

    public static ConfigMap policy(String name, String text) {
        return new ConfigMapBuilder()
                .withNewMetadata()
                .withName(name)
                .withNamespace(NAMESPACE)
                .addToLabels(ConfigMaps.LABEL, "true")
                .endMetadata()
                .addToData("policy.yaml", text)
                .build();
    }

    public void apply(String name, String text) {
        apply(policy(name, text));
    }

    public void apply(ConfigMap configMap) {
        client.configMaps()
                .inNamespace(configMap.getMetadata().getNamespace())
                .resource(configMap)
                .createOr(NonDeletingOperation::update);
    }

    public void delete(String name) {
        client.configMaps().inNamespace(NAMESPACE).withName(name).delete();
    }

    @Override
    public void close() {
        client.close();
        server.destroy();
    }
}
