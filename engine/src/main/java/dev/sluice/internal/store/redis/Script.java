package dev.sluice.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.Receipt;
import dev.sluice.internal.store.StoreResult;
import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.reactive.RedisReactiveCommands;
import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.InstantSource;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.ClassPathResource;
import org.springframework.util.ObjectUtils;
import reactor.core.publisher.Mono;

/** The Lua script, put together from its resource files, and the keys that it runs on. */
final class Script {

    private static final int FORMAT_VERSION = 1;

    private static final byte[] FENCE = resource("fence").getBytes(UTF_8);

    private static final byte[] CHECKS_SLOTS = resource("checks-slots").getBytes(UTF_8);

    private final byte[] source;
    private final String sha1;
    private final String prefix;

    private final ZoneOffsets zones;

    Script(String source, String keyPrefix, InstantSource clock) {
        this.zones = new ZoneOffsets(clock);
        this.source = source.getBytes(UTF_8);
        this.sha1 = Base16.digest(this.source);
        this.prefix = keyPrefix + ":" + FORMAT_VERSION + ":";
    }

    /** What every key starts with. */
    String prefix() {
        return prefix;
    }

    /** The script's text. The algorithms and the ledger are wrapped in functions, so that a call sets up only what it uses. */
    static String source() {
        String algorithms = Stream.of(Algorithm.values())
                .map(name -> "if name == '" + name + "' then\n" + resource(name.toString()) + "end\n")
                .collect(joining("", "local function algorithm_named(name)\n", "end\n"));
        return resource("prelude") + algorithms + resource("counter-state") + "local function ledger_rules()\n"
                + resource("ledger") + "end\n" + resource("batch");
    }

    /**
     * Sends the source only if Redis lacks it, in which case the first command did nothing. Keys of several slots go among the
     * arguments, since a cluster refuses to have them declared.
     */
    Mono<List<StoreResult>> run(
            List<Operation> operations, @Nullable Receipt receipt, boolean isCrossSlot, RedisLink link) {
        Batch batch = new Batch(operations, receipt);
        byte[][] all = batch.keys(prefix);
        byte[][] keys = isCrossSlot ? new byte[0][] : all;
        byte[][] arguments = ObjectUtils.addObjectToArray(isCrossSlot ? all : new byte[0][], batch.argument(zones));
        return link.run(redis -> redis.<byte[]>evalsha(sha1, ScriptOutputType.VALUE, keys, arguments)
                .onErrorResume(
                        RedisNoScriptException.class, e -> redis.eval(source, ScriptOutputType.VALUE, keys, arguments))
                .single()
                .map(batch::results));
    }

    /** Gives what is stored under a receipt's key, having fenced its call. */
    static Mono<byte[]> fence(Receipt receipt, RedisReactiveCommands<byte[], byte[]> redis, byte[] key) {
        return redis.<byte[]>eval(
                        FENCE,
                        ScriptOutputType.VALUE,
                        new byte[][] {key},
                        Long.toString(receipt.number()).getBytes(UTF_8))
                .single();
    }

    /** Whether a node lets a script use two of its slots without declaring them, and refuses it another node's. */
    Mono<Boolean> allowsCrossSlot(int own, int alsoOwn, int foreign, RedisLink link) {
        byte[][] keys = IntStream.of(own, alsoOwn, foreign)
                .mapToObj(slot -> (prefix + HashTags.of(slot) + "probe").getBytes(UTF_8))
                .toArray(byte[][]::new);
        return link.run(redis -> redis.<Boolean>eval(CHECKS_SLOTS, ScriptOutputType.BOOLEAN, new byte[0][], keys)
                .single());
    }

    private static String resource(String name) {
        try {
            return new ClassPathResource(name + ".lua", Script.class)
                    .getContentAsString(UTF_8)
                    .replace("RECEIPT_LIFETIME_MS", "'" + Receipt.LIFETIME.toMillis() + "'");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
