package dev.sluice.internal.caller;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.request.Pairs;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;

/** The places in a request where a key may be. */
public final class KeySources {

    private static final Pattern SOURCE = Pattern.compile("(?i)(header|authorization|query) ?: ?([\\w.~$-]+)|(basic)");

    private enum Kind {
        HEADER,
        AUTHORIZATION,
        BASIC,
        QUERY
    }

    private record Source(Kind kind, String name) {

        @Override
        public String toString() {
            return switch (kind) {
                case HEADER -> name;
                case AUTHORIZATION -> "Authorization: " + name;
                case BASIC -> "Authorization: Basic";
                case QUERY -> "the parameter " + name;
            };
        }
    }

    private final List<Source> sources;

    /** Throws an {@link IllegalArgumentException} if one is written wrongly. */
    public KeySources(List<String> written) {
        this.sources = written.stream().map(KeySources::read).toList();
        if (sources.isEmpty()) {
            throw new IllegalArgumentException(
                    "sluice.keys.from: expected at least one place, such as header:X-API-Key");
        }
    }

    /** What may be a key in a request, each once and in the order of the places. */
    public List<String> keysIn(ServerHttpRequest request) {
        List<String> keys = new ArrayList<>(1);
        for (Source source : sources) {
            List<String> found = switch (source.kind()) {
                case HEADER -> request.getHeaders().getOrEmpty(source.name());
                case AUTHORIZATION -> credentials(source.name(), request.getHeaders());
                case BASIC ->
                    credentials("Basic", request.getHeaders()).stream()
                            .flatMap(KeySources::passwordOrUser)
                            .toList();
                // A key in Base64 has plus signs, and never spaces.
                case QUERY ->
                    Pairs.inQuery("?" + request.getURI().getRawQuery(), source.name()).stream()
                            .map(key -> key.replace(' ', '+'))
                            .toList();
            };
            for (String key : found) {
                if (!key.isBlank() && !keys.contains(key.strip())) {
                    keys.add(key.strip());
                }
            }
        }
        return keys;
    }

    /** What follows a scheme in each Authorization header that has it. */
    static List<String> credentials(String scheme, HttpHeaders headers) {
        List<String> credentials = new ArrayList<>(1);
        for (String value : headers.getOrEmpty(HttpHeaders.AUTHORIZATION)) {
            if (value.length() > scheme.length()
                    && value.charAt(scheme.length()) <= ' '
                    && value.regionMatches(true, 0, scheme, 0, scheme.length())) {
                credentials.add(value.substring(scheme.length()).strip());
            }
        }
        return credentials;
    }

    public boolean includesTheHeader(String name) {
        return sources.stream()
                .anyMatch(
                        source -> source.kind() == Kind.HEADER && source.name().equalsIgnoreCase(name));
    }

    /** Whether a part of a query, such as {@code key=abc}, is a place for a key. */
    public boolean isAKeyInTheQuery(String pair) {
        return sources.stream()
                .anyMatch(source -> source.kind() == Kind.QUERY
                        && !Pairs.inQuery("?" + pair, source.name()).isEmpty());
    }

    public boolean includesTheQuery() {
        return sources.stream().anyMatch(source -> source.kind() == Kind.QUERY);
    }

    /** The answer to a request without a known key, which tells where to send one. */
    public Rejection noKey() {
        return new Rejection(
                Rejection.NO_KEY.status(),
                sources.stream()
                        .map(Source::toString)
                        .collect(Collectors.joining(" or ", "Send a valid API key, as ", ".")));
    }

    /** Some APIs take the key as the password, and others as the user, with a password that is none. */
    private static Stream<String> passwordOrUser(String encoded) {
        try {
            String[] parts = new String(Base64.getDecoder().decode(encoded), UTF_8).split(":", 2);
            return Stream.of(parts.length == 2 && !parts[1].matches("(?i)|x|x-oauth-basic") ? parts[1] : parts[0]);
        } catch (IllegalArgumentException notBase64) {
            return Stream.empty();
        }
    }

    private static Source read(String text) {
        Matcher source = SOURCE.matcher(text.strip());
        if (!source.matches()) {
            throw new IllegalArgumentException("sluice.keys.from: " + Phrases.quoted(text)
                    + ": expected header:NAME, authorization:SCHEME, basic or query:NAME");
        }
        return source.group(3) != null
                        || (source.group(1).equalsIgnoreCase("authorization")
                                && source.group(2).equalsIgnoreCase("basic"))
                ? new Source(Kind.BASIC, "")
                : new Source(Kind.valueOf(source.group(1).toUpperCase(Locale.ROOT)), source.group(2));
    }
}
