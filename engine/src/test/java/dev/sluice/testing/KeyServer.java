package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;

/** A key service on a real port, which wants the client {@code sluice} with the secret {@code s3cret}. */
public final class KeyServer implements AutoCloseable {

    private final Upstream server = new Upstream();
    private final Map<String, Map<String, Object>> keys = new ConcurrentHashMap<>();
    private final Queue<String> asked = new ConcurrentLinkedQueue<>();
    private volatile UnaryOperator<Mono<String>> manner = answer -> answer;

    public KeyServer() {
        server.answer((request, response) -> request.receive()
                .aggregate()
                .asString()
                .flatMap(form -> {
                    String key = URLDecoder.decode(form.replaceFirst("^token=", ""), UTF_8);
                    asked.add(key);
                    boolean isSluice = ("Basic " + HttpHeaders.encodeBasicAuth("sluice", "s3cret", UTF_8))
                            .equals(request.requestHeaders().get("Authorization"));
                    return manner.apply(Mono.just(JsonMapper.shared()
                                    .writeValueAsString(keys.getOrDefault(key, Map.of("active", false)))))
                            .flatMap(json -> response.status(isSluice ? 200 : 401)
                                    .sendString(Mono.just(json))
                                    .then());
                }));
    }

    /** Makes a key active for the audience {@code api}, with members given as name, value, name, value. */
    public KeyServer issue(String key, Object... members) {
        Map<String, Object> answer = new HashMap<>(Map.of("active", true, "aud", "api"));
        for (int i = 0; i < members.length; i += 2) {
            answer.put((String) members[i], members[i + 1]);
        }
        keys.put(key, answer);
        return this;
    }

    public void revoke(String key) {
        keys.remove(key);
    }

    /** Takes what to make of each answer, such as delaying it. */
    public void answer(UnaryOperator<Mono<String>> next) {
        manner = next;
    }

    public long timesAskedAbout(String prefix) {
        return asked.stream().filter(key -> key.startsWith(prefix)).count();
    }

    public String[] settings() {
        return Stream.of(
                        "introspection-uri=" + server.url() + "/introspect", "client-id=sluice", "client-secret=s3cret")
                .map(setting -> "spring.security.oauth2.resourceserver.opaquetoken." + setting)
                .toArray(String[]::new);
    }

    @Override
    public void close() {
        server.close();
    }
}
