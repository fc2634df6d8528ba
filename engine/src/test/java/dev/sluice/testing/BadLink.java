package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;

/** A TCP link to a server on this machine, which a test can make slow, silent or lossy. */
public final class BadLink implements AutoCloseable {

    private final ServerSocket listener;
    private final Queue<Socket> sockets = new ConcurrentLinkedQueue<>();
    private final Set<Socket> silent = ConcurrentHashMap.newKeySet();
    private final Set<Socket> doomed = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean cutNextReply = new AtomicBoolean();
    private volatile int target;
    private volatile Random faults;
    private volatile int oneIn;
    private volatile long delayMillis;

    public BadLink(int target) {
        this.target = target;
        try {
            listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        inBackground(this::accept);
    }

    public String redisUrl() {
        return "redis://" + Loopback.HOST + ":" + listener.getLocalPort();
    }

    public int port() {
        return listener.getLocalPort();
    }

    public void delayReplies(Duration delay) {
        delayMillis = delay.toMillis();
    }

    /**
     * From now on, one call or reply in so many is cut off, lost with all that follows it, or held back past any
     * deadline. With 0, none is.
     */
    public void failAtRandom(long seed, int oneIn) {
        this.faults = new Random(seed);
        this.oneIn = oneIn;
    }

    /** Those open now swallow everything; new ones work. */
    public void silenceOpenConnections() {
        silent.addAll(sockets);
    }

    public void cutOpenConnections() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    /** The server gets the next script call, and the connection breaks before its reply. */
    public void cutNextReply() {
        cutNextReply.set(true);
    }

    /** For new connections, as when a name comes to mean another server. */
    public void pointAt(int port) {
        target = port;
    }

    private Void accept() throws IOException {
        while (true) {
            Socket client = listener.accept();
            Socket server;
            try {
                server = new Socket(InetAddress.getLoopbackAddress(), target);
            } catch (IOException down) {
                client.close();
                continue;
            }
            sockets.addAll(List.of(client, server));
            inBackground(() -> pump(client, server, false));
            inBackground(() -> pump(server, client, true));
        }
    }

    private Void pump(Socket from, Socket to, boolean replies) throws IOException, InterruptedException {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[1 << 16];
            for (int size; (size = from.getInputStream().read(buffer)) > 0 && !doomed.remove(from); ) {
                if (cutNextReply.get()
                        && new String(buffer, 0, size, ISO_8859_1).contains("EVALSHA")
                        && cutNextReply.getAndSet(false)) {
                    doomed.add(to);
                }
                int odds = oneIn;
                switch (odds == 0 ? -1 : faults.nextInt(3 * odds)) {
                    case 0 -> to.close();
                    case 1 -> silent.add(from);
                    case 2 -> Thread.sleep(100 + faults.nextInt(1500));
                    default -> Thread.sleep(replies ? delayMillis : 0);
                }
                if (!silent.contains(from)) {
                    to.getOutputStream().write(buffer, 0, size);
                }
            }
        }
        return null;
    }

    /** Each task ends with an exception when its socket is closed. */
    private static void inBackground(Callable<Void> task) {
        Thread thread = new Thread(new FutureTask<>(task));
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cutOpenConnections();
    }
}
