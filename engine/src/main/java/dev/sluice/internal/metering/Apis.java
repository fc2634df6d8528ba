package dev.sluice.internal.metering;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.Nulls;
import dev.sluice.internal.request.RequestPath;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.yaml.snakeyaml.Yaml;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.json.JsonMapper;

/** The APIs in {@code apis.yaml}. */
public final class Apis {

    static final List<Api> ALL = load();

    private Apis() {}

    /** Reads the descriptions, which no event loop should. */
    public static void prepare() {
        requireNonNull(ALL);
    }

    /**
     * The APIs that a path may lead to, in order. It leads to a free one only if no server could read it in another way.
     */
    static List<Api> at(RequestPath path) {
        List<String> spellings = spellingsOf(path);
        boolean isPlain = path.plain() != null;
        return ALL.stream()
                .filter(api -> api.calls() == Api.Calls.FREE
                        ? isPlain && api.isAt(spellings.get(0))
                        : spellings.stream().anyMatch(api::isAt))
                .toList();
    }

    /** Whether a path leads to an API that is known, and is not free. */
    static boolean isNeverFree(RequestPath path) {
        List<Api> apis = at(path);
        return !apis.isEmpty()
                && apis.get(0).calls() != Api.Calls.FREE
                && apis.get(0).with().isEmpty();
    }

    /** Whether a path is free, whatever is sent to it. */
    public static boolean isAlwaysFree(RequestPath path) {
        return at(path).stream().limit(1).anyMatch(api -> api.calls() == Api.Calls.FREE);
    }

    /** Each reading of a path, decoded. An encoded slash stays encoded, since the name of a model on Bedrock may have one. */
    static List<String> spellingsOf(RequestPath path) {
        return path.endpoints().stream()
                .map(reading -> RequestPath.decode(reading.value().replace("%2F", "%252f")))
                .toList();
    }

    /** A field of these APIs, as {@link JsonScanner} writes paths. */
    static Set<String> pathsOf(List<Api> apis, Function<Api, Collection<String>> field) {
        return apis.stream()
                .flatMap(api -> field.apply(api).stream())
                .map(JsonScanner::normalised)
                .collect(Collectors.toUnmodifiableSet());
    }

    private static List<Api> load() {
        JsonMapper mapper = JsonMapper.builder()
                .propertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE)
                .changeDefaultNullHandling(usual -> usual.withValueNulls(Nulls.AS_EMPTY))
                .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_ENUMS)
                .enable(
                        DeserializationFeature.ACCEPT_SINGLE_VALUE_AS_ARRAY,
                        DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .build();
        try (InputStream yaml = Apis.class.getResourceAsStream("apis.yaml")) {
            return List.of(mapper.convertValue(new Yaml().<Object>load(yaml), Api[].class));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
