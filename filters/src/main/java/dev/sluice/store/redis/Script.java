package dev.sluice.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.count.Algorithm;
import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.reactive.RedisReactiveCommands;
import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.stream.Stream;
import org.springframework.core.io.ClassPathResource;
import reactor.core.publisher.Mono;

/** The Lua script, put together from its resource files. */
final class Script {

    private final byte[] source;
    private final String sha1;

    Script(String source) {
        this.source = source.getBytes(UTF_8);
        this.sha1 = Base16.digest(this.source);
    }

    /** Each algorithm is wrapped in a function, so that a call sets up only those it uses. */
    static String source() {
        String algorithms = Stream.of(Algorithm.values())
                .map(name -> "algorithms['" + name + "'] = function()\n" + resource(name.toString()) + "end\n")
                .collect(joining());
        return resource("prelude") + algorithms + resource("tally") + resource("batch");
    }

    /** Sends the source only if Redis lacks it, in which case the first command did nothing. */
    Mono<byte[]> run(RedisReactiveCommands<byte[], byte[]> redis, byte[][] keys, byte[] argument) {
        return redis.<byte[]>evalsha(sha1, ScriptOutputType.VALUE, keys, argument)
                .onErrorResume(
                        RedisNoScriptException.class, e -> redis.eval(source, ScriptOutputType.VALUE, keys, argument))
                .single();
    }

    private static String resource(String name) {
        try {
            return new ClassPathResource(name + ".lua", Script.class).getContentAsString(UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
