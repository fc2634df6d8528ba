package dev.sluice.internal.idempotency;

import static java.util.Objects.requireNonNull;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/**
 * What is on record for a key.
 *
 * @param request a digest of the first request
 * @param sender null in format version 1, where only the sender can find the record
 * @param run tells one attempt to claim the key from another
 * @param status 0 unless the upstream has answered
 * @param body null unless the response is kept
 */
record IdempotencyRecord(
        String request,
        @Nullable Sender sender,
        long run,
        State state,
        Instant started,
        int status,
        Map<String, List<String>> headers,
        @Nullable ByteBuffer body) {
    /** The headers that are not kept, since they belong to one connection or to one browser. */
    private static final Set<String> NEVER_KEPT =
            Set.of("set-cookie", "set-cookie2", "connection", "keep-alive", "transfer-encoding", "content-length");

    enum State {
        RUNNING,
        ANSWERED,
        /** It may have run, and no answer came. */
        UNKNOWN
    }

    static IdempotencyRecord running(String request, Sender sender, Instant now) {
        return new IdempotencyRecord(
                request, sender, ThreadLocalRandom.current().nextInt(), State.RUNNING, now, 0, Map.of(), null);
    }

    /**
     * Whether it has nothing to do with a later request that found it, which then gets a record of its own. A known
     * caller's keys are its own, unless an unknown sender may be the same caller with the same request.
     */
    boolean isForeignTo(IdempotencyRecord later) {
        Sender first = requireNonNull(sender);
        Sender next = requireNonNull(later.sender);
        return next.isKnown()
                && (first.isKnown() ? !first.owner().equals(next.owner()) : !request.equals(later.request));
    }

    IdempotencyRecord unknown() {
        return new IdempotencyRecord(request, sender, run, State.UNKNOWN, started, 0, Map.of(), null);
    }

    IdempotencyRecord answered(int status) {
        return new IdempotencyRecord(request, sender, run, State.ANSWERED, started, status, Map.of(), null);
    }

    IdempotencyRecord answered(int status, HttpHeaders all, byte[] body) {
        Map<String, List<String>> kept = new LinkedHashMap<>();
        all.forEach((name, values) -> {
            if (!NEVER_KEPT.contains(name.toLowerCase(Locale.ROOT))) {
                kept.put(name, List.copyOf(values));
            }
        });
        return new IdempotencyRecord(
                request, sender, run, State.ANSWERED, started, status, kept, ByteBuffer.wrap(body));
    }

    /** Its stored form, which is compact because a store may hold millions. */
    byte[] bytes() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeUTF(request);
            out.writeUTF(requireNonNull(sender).owner());
            out.writeUTF(sender.user());
            out.writeUTF(sender.credentials());
            out.writeInt((int) run);
            out.writeByte(state.name().charAt(0));
            out.writeLong(started.toEpochMilli());
            out.writeShort(status);
            if (body != null) {
                byte[] json = JsonMapper.shared().writeValueAsBytes(headers);
                out.writeInt(json.length);
                out.write(json);
                Channels.newChannel(out).write(body.duplicate());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    /** Reads its stored form. Format version 1 is JSON. */
    static IdempotencyRecord of(byte[] bytes) {
        if (bytes[0] == '{') {
            return JsonMapper.shared().readValue(bytes, IdempotencyRecord.class);
        }
        try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes))) {
            String request = in.readUTF();
            Sender sender = new Sender(in.readUTF(), in.readUTF(), in.readUTF());
            long run = in.readInt();
            int initial = in.readByte();
            State state = Stream.of(State.values())
                    .filter(one -> one.name().charAt(0) == initial)
                    .findAny()
                    .orElseThrow();
            Instant started = Instant.ofEpochMilli(in.readLong());
            int status = in.readShort();
            boolean hasResponse = in.available() > 0;
            return new IdempotencyRecord(
                    request,
                    sender,
                    run,
                    state,
                    started,
                    status,
                    hasResponse
                            ? JsonMapper.shared()
                                    .readValue(
                                            in.readNBytes(in.readInt()),
                                            new TypeReference<Map<String, List<String>>>() {})
                            : Map.of(),
                    hasResponse ? ByteBuffer.wrap(in.readAllBytes()) : null);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
