package dev.sluice.edge.downstream;

import dev.sluice.internal.lifecycle.EndReason;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.lifecycle.RequestLifecycle;
import java.time.Duration;
import java.util.Collection;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.autoconfigure.context.LifecycleProperties;
import org.springframework.boot.web.server.Shutdown;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.boot.web.server.context.WebServerApplicationContext;
import org.springframework.context.SmartLifecycle;

/**
 * Empties the traffic port at shutdown. Spring's graceful shutdown would close each connection without notice, which loses
 * the request that a client has just sent on it. So clients are told first, and close their connections themselves.
 */
public final class Drain implements SmartLifecycle {

    private static final Logger log = LoggerFactory.getLogger(Drain.class);

    private static final Duration CUT_TIMEOUT = Duration.ofSeconds(3);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(20);

    private final ServerSetup server;
    private final Set<RequestLifecycle> outliving;
    private final Duration timeout;
    private volatile boolean isRunning;

    Drain(ServerSetup server, Engine engine, ServerProperties properties, LifecycleProperties lifecycle) {
        this.server = server;
        this.outliving = engine.outlivingClients();
        this.timeout =
                properties.getShutdown() == Shutdown.IMMEDIATE ? Duration.ZERO : lifecycle.getTimeoutPerShutdownPhase();
    }

    @Override
    public void start() {
        isRunning = true;
    }

    @Override
    public void stop() {
        isRunning = false;
        server.stopListening();
        EdgeContext edge = server.edge();
        edge.drainTimeout().set(timeout);
        Collection<ConnectionHandler> open = edge.connections().members();
        open.forEach(ConnectionHandler::drain);
        if (!await(() -> open.isEmpty() && outliving.isEmpty(), timeout)) {
            int running = edge.requests().size() + outliving.size();
            if (running > 0) {
                log.warn(
                        "Cutting off requests that outlasted spring.lifecycle.timeout-per-shutdown-phase: {}", running);
            }
            open.forEach(ConnectionHandler::cutOff);
            outliving.forEach(request -> request.end(EndReason.SHUTDOWN));
            await(() -> open.isEmpty() && outliving.isEmpty(), CUT_TIMEOUT);
        }
    }

    private static boolean await(BooleanSupplier condition, Duration timeout) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean() && System.nanoTime() - start < timeout.toNanos()) {
            LockSupport.parkNanos(POLL_INTERVAL.toNanos());
        }
        return condition.getAsBoolean();
    }

    @Override
    public boolean isRunning() {
        return isRunning;
    }

    /** Stops just before Spring's graceful shutdown, which then finds nothing to do. */
    @Override
    public int getPhase() {
        return WebServerApplicationContext.GRACEFUL_SHUTDOWN_PHASE + 1;
    }
}
