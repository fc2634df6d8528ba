package dev.sluice.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;

/** Ports on this machine. */
public final class Loopback {

    public static final String HOST = "127.0.0.1";

    private static final int COUNT = 1600;

    /** Each of the JVMs that run tests at once has ports of its own. */
    private static final int FIRST = 12_000 + Integer.getInteger("test.fork", 0) % 5 * COUNT;

    /** A node of a Redis Cluster also listens this far above its port. */
    private static final int CLUSTER_BUS = 10_000;

    private static int next = (int) (ProcessHandle.current().pid() * 100 % COUNT);

    private Loopback() {}

    /** Below the ports that the system hands to clients, so that one stays free while its server is down. */
    public static synchronized int freePort() {
        while (true) {
            int port = FIRST + next++ % COUNT;
            if (isFree(port) && isFree(port + CLUSTER_BUS)) {
                return port;
            }
        }
    }

    private static boolean isFree(int port) {
        try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return socket.isBound();
        } catch (IOException taken) {
            return false;
        }
    }

    public static String url(int port) {
        return "http://" + HOST + ":" + port;
    }
}
