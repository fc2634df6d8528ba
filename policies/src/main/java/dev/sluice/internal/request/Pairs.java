package dev.sluice.internal.request;

import java.util.List;
import java.util.regex.Pattern;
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
}
