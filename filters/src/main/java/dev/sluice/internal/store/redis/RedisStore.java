package dev.sluice.internal.store.redis;

import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.SingleServer;
import dev.sluice.internal.store.StoreResult;
import io.lettuce.core.RedisURI;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.ssl.SslBundle;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Counters in one Redis, one key each, on Redis's clock. Sentinels, if there are any, are asked at each connection. */
public final class RedisStore implements SingleServer {

    private final RedisClients clients;
    private final RedisLink link;
    private final Script script;
    private final KeyValueStore documents;

    RedisStore(RedisSettings settings, @Nullable SslBundle tls, Script script) {
        RedisURI uri = settings.server();
        this.clients = new RedisClients(settings.connectTimeout(), tls);
        this.link = clients.link(uri);
        this.script = script;
        RedisLink second = clients.link(uri);
        this.documents = new RedisKeyValueStore(script.prefix(), key -> second);
    }

    /**
     * The store for a server or a cluster, whether or not that is up.
     *
     * @throws IllegalArgumentException if the settings name no usable address
     */
    public static SharedStore open(RedisSettings settings, @Nullable SslBundle tls, String keyPrefix) {
        Script script = new Script(Script.source(), keyPrefix);
        return settings.isCluster() ? new ClusterStore(settings, tls, script) : new RedisStore(settings, tls, script);
    }

    @Override
    public Mono<List<StoreResult>> run(List<Operation> operations) {
        return script.run(operations, link);
    }

    @Override
    public KeyValueStore documents() {
        return documents;
    }

    @Override
    public Scheduler replyThread() {
        return clients.replyThread();
    }

    @Override
    public void close() {
        clients.close();
    }

    @Override
    public String toString() {
        return link.toString();
    }
}
