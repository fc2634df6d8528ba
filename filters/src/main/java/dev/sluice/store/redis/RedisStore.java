package dev.sluice.store.redis;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.store.Operation;
import dev.sluice.store.Store;
import dev.sluice.store.StoreException;
import dev.sluice.store.StoreException.Reason;
import dev.sluice.store.Verdict;
import io.lettuce.core.RedisCommandExecutionException;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.core.NestedExceptionUtils;
import reactor.core.publisher.Mono;

/** Counters in Redis, one key each, on Redis's clock. */
public final class RedisStore implements Store, AutoCloseable {

    private static final int FORMAT_VERSION = 1;

    private static final Map<String, Reason> ERROR_CODES = Map.of(
            "NOAUTH", Reason.AUTH,
            "WRONGPASS", Reason.AUTH,
            "NOPERM", Reason.AUTH,
            "READONLY", Reason.READ_ONLY,
            "OOM", Reason.OUT_OF_MEMORY,
            "LOADING", Reason.LOADING);
    private static final Pattern ERROR_CODE = Pattern.compile("\\b(" + String.join("|", ERROR_CODES.keySet()) + ")\\b");

    private final RedisLink link;
    private final Script script;
    private final String prefix;

    /**
     * Connects on first use.
     *
     * @throws IllegalArgumentException if the settings name no usable address
     */
    public RedisStore(RedisSettings settings, String keyPrefix) {
        this(settings, keyPrefix, Script.source());
    }

    RedisStore(RedisSettings settings, String keyPrefix, String source) {
        this.link = new RedisLink(settings);
        this.script = new Script(source);
        this.prefix = keyPrefix + ":" + FORMAT_VERSION + ":";
    }

    @Override
    public Mono<List<Verdict>> run(List<Operation> operations) {
        Batch batch = new Batch(operations);
        return link.run(redis -> script.run(redis, batch.keys(prefix), batch.argument()))
                .map(batch::verdicts)
                .onErrorMap(RedisStore::explain);
    }

    /** Redis 6 puts the code of an error inside a script in the middle of its message, so it is searched for. */
    private static StoreException explain(Throwable error) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(error);
        String message = requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName());
        if (!(cause instanceof RedisCommandExecutionException)) {
            return new StoreException(Reason.CONNECTION, message);
        }
        Matcher code = ERROR_CODE.matcher(message);
        return new StoreException(ERROR_CODES.getOrDefault(code.find() ? code.group() : "", Reason.ERROR), message);
    }

    @Override
    public void close() {
        link.close();
    }

    @Override
    public String toString() {
        return "Redis at " + link;
    }
}
