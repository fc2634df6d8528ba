package dev.sluice.internal.idempotency;

import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * What is on record for a key.
 *
 * @param request a digest of the first request
 * @param run tells one attempt to claim the key from another
 * @param status 0 unless the upstream has answered
 * @param body null unless the response is kept
 */
record IdempotencyRecord(
        String request,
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

    static IdempotencyRecord running(String request, Instant now) {
        return new IdempotencyRecord(
                request, ThreadLocalRandom.current().nextLong(), State.RUNNING, now, 0, Map.of(), null);
    }

    IdempotencyRecord unknown() {
        return new IdempotencyRecord(request, run, State.UNKNOWN, started, 0, Map.of(), null);
    }

    IdempotencyRecord answered(int status) {
        return new IdempotencyRecord(request, run, State.ANSWERED, started, status, Map.of(), null);
    }

    IdempotencyRecord answered(int status, HttpHeaders all, byte[] body) {
        Map<String, List<String>> kept = new LinkedHashMap<>();
        all.forEach((name, values) -> {
            if (!NEVER_KEPT.contains(name.toLowerCase(Locale.ROOT))) {
                kept.put(name, List.copyOf(values));
            }
        });
        return new IdempotencyRecord(request, run, State.ANSWERED, started, status, kept, ByteBuffer.wrap(body));
    }
}
