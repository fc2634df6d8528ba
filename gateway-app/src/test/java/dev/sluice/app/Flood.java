package dev.sluice.app;

import dev.sluice.testing.Client;
import dev.sluice.testing.Wire;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** Many connections to a gateway from one loopback address, which is not the one that tests use. */
final class Flood implements AutoCloseable {

    private static final byte[] SOURCE = {127, 0, 0, 2};

    private final InetSocketAddress gateway;
    private final List<Socket> sockets = new ArrayList<>();

    Flood(Client client) {
        this.gateway = new InetSocketAddress(
                InetAddress.getLoopbackAddress(), URI.create(client.url()).getPort());
    }

    /** Opens so many connections, sends each its text, and reads nothing. The gateway may close one before it has it all. */
    List<Wire> open(int count, IntFunction<String> text) throws IOException {
        List<Wire> wires = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Socket socket = new Socket();
            sockets.add(socket);
            socket.setReceiveBufferSize(4096);
            socket.bind(new InetSocketAddress(InetAddress.getByAddress(SOURCE), 0));
            socket.connect(gateway);
            wires.add(new Wire(socket));
            try {
                wires.get(i).send(text.apply(i));
            } catch (IOException turnedAway) {
                socket.close();
            }
        }
        return wires;
    }

    @Override
    public void close() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
