package dev.sluice.request;

import java.util.List;
import java.util.stream.Stream;

/** Names and values, for requests that no server has parsed. */
public final class Pairs {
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

    public static List<String> inCookies(List<String> headers, String name) {
        return valuesIn(String.join(";", headers), "; ?", name).toList();
    }

    private static Stream<String> valuesIn(String pairs, String separator, String name) {
        return Stream.of(pairs.split(separator, -1))
                .map(pair -> pair.split("=", 2))
                .filter(pair -> RequestPath.decode(pair[0]).equals(name))
                .map(pair -> pair.length == 2 ? pair[1] : "");
    }
}
