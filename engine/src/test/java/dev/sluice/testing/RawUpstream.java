package dev.sluice.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/** An upstream that runs a script on each connection, and so can do what no well-behaved server would. */
public final class RawUpstream implements AutoCloseable {

    /** What to do with a connection, which is closed afterwards. */
    public interface Script {
        void run(Wire wire) throws Exception;
    }

    private interface Work {
        void run() throws Exception;
    }

    private final ServerSocket server;
    private final Set<Wire> open = ConcurrentHashMap.newKeySet();
    private volatile Script script = wire -> {};

    public RawUpstream() {
        try {
            server = new ServerSocket(0, 1000, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        inBackground(() -> {
            while (!server.isClosed()) {
                Wire wire = new Wire(server.accept());
                open.add(wire);
                inBackground(() -> serve(wire));
            }
        });
    }

    /** Ends the connections of the script before. */
    public void run(Script next) throws IOException {
        script = next;
        for (Wire wire : open) {
            wire.close();
        }
    }

    /** Answers each request of each connection. */
    public void answer(UnaryOperator<String> responseTo) throws IOException {
        run(wire -> {
            while (true) {
                wire.send(responseTo.apply(wire.message()));
            }
        });
    }

    /** A 200 with this body. */
    public static String ok(String body) {
        return "HTTP/1.1 200 OK\nContent-Length: " + body.replace("\n", "\r\n").length() + "\n\n" + body;
    }

    public int openConnections() {
        return open.size();
    }

    public String url() {
        return Loopback.url(server.getLocalPort());
    }

    private void serve(Wire wire) throws Exception {
        try (wire) {
            script.run(wire);
        } finally {
            open.remove(wire);
        }
    }

    private static void inBackground(Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Exception closed) {
                // A script ends when its connection does.
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() throws IOException {
        server.close();
        run(wire -> {});
    }
}
