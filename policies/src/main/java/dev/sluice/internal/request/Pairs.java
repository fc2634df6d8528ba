package dev.sluice.internal.request;

import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Names and values in a query or a Cookie header. */
public final class Pairs {
    private static final Pattern QUOTED = Pattern.compile("^\"(.*)\"$");

    private Pairs() {}

    /** Every value of a parameter, from a path with any query. */
    public static List<String> inQuery(String target, String name) {
        int query = target.indexOf('?');
        return query < 0
                ? List.of()
                : valuesIn(target.substring(query + 1).replace('+', ' '), "&", name)
                        .map(RequestPath::decode)
                        .toList();
    }

    /** Every value of a cookie, without the quotes around it. Browsers send far more than the RFC allows, such as JSON. */
    public static List<String> inCookies(List<String> headers, String name) {
        return valuesIn(String.join(";", headers), ";", name)
                .map(value -> QUOTED.matcher(value.strip()).replaceFirst("$1"))
                .toList();
    }

    private static Stream<String> valuesIn(String pairs, String separator, String name) {
        return Stream.of(pairs.split(separator, -1))
                .map(pair -> pair.split("=", 2))
                .filter(pair -> RequestPath.decode(pair[0].strip()).equals(name))
                .map(pair -> pair.length == 2 ? pair[1] : "");
    }

    /** The names of a target's query parameters. */
    public static Set<String> namesInQuery(String target) {
        int query = target.indexOf('?');
        return query < 0
                ? Set.of()
                : Stream.of(target.substring(query + 1).replace('+', ' ').split("&", -1))
                        .map(pair -> RequestPath.decode(pair.split("=", 2)[0]))
                        .collect(Collectors.toSet());
    }
}
