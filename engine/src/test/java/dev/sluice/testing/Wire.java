package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One end of a TCP connection, for speaking HTTP by hand. Each character of its text is one byte. */
public final class Wire implements AutoCloseable {

    private static final Pattern LENGTH = Pattern.compile("(?im)^content-length: *(\\d+)");
    private static final Pattern CHUNKED = Pattern.compile("(?im)^transfer-encoding: *chunked");

    private final Socket socket;
    private final InputStream in;

    public Wire(Socket socket) throws IOException {
        this.socket = socket;
        this.in = new BufferedInputStream(socket.getInputStream());
        socket.setSoTimeout(30_000);
        socket.setTcpNoDelay(true);
    }

    /** Sends text with each line feed as CRLF. */
    public Wire send(String text) throws IOException {
        return sendBytes(text.replace("\n", "\r\n").getBytes(ISO_8859_1));
    }

    public Wire sendBytes(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
        return this;
    }

    /** A request's or a response's lines, up to the empty one, with each CRLF as a line feed. */
    public String head() throws IOException {
        return until("\r\n\r\n").replace("\r\n", "\n");
    }

    /** A head, and the body that it announces, without the framing of chunks. */
    public String message() throws IOException {
        String head = head();
        Matcher length = LENGTH.matcher(head);
        if (length.find()) {
            return head + text(Integer.parseInt(length.group(1)));
        }
        StringBuilder message = new StringBuilder(head);
        for (int size = CHUNKED.matcher(head).find() ? 1 : 0; size > 0; until("\r\n")) {
            size = Integer.parseInt(until("\r\n").strip(), 16);
            message.append(text(size));
        }
        return message.toString();
    }

    private String text(int length) throws IOException {
        return new String(bytes(length), ISO_8859_1);
    }

    public String until(String end) throws IOException {
        StringBuilder text = new StringBuilder();
        while (text.indexOf(end, text.length() - end.length()) < 0) {
            int next = in.read();
            if (next < 0) {
                throw new EOFException("Closed after: " + text);
            }
            text.append((char) next);
        }
        return text.toString();
    }

    public byte[] bytes(int count) throws IOException {
        return in.readNBytes(count);
    }

    /** Everything until the other end closes. */
    public String rest() throws IOException {
        return new String(in.readAllBytes(), ISO_8859_1);
    }

    /** Closes with a TCP reset. */
    public void reset() throws IOException {
        socket.setSoLinger(true, 0);
        socket.close();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
