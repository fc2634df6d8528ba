package dev.sluice.internal.request;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A request put together by hand. Its values are filed under "header:name", "query:name" and "cookie:name". */
public record TestRequest(
        String method, RequestPath path, ClientAddress address, List<Map.Entry<String, String>> values)
        implements Request {

    public static TestRequest of(String line) {
        String[] parts = line.split(" ", 2);
        return new TestRequest(parts[0], new RequestPath(parts[1]), address("203.0.113.7"), List.of());
    }

    public TestRequest from(String ip) {
        return new TestRequest(method, path, address(ip), values);
    }

    public TestRequest with(String name, String value) {
        return new TestRequest(
                method,
                path,
                address,
                Stream.concat(values.stream(), Stream.of(Map.entry(name, value)))
                        .toList());
    }

    @Override
    public List<String> headers(String name) {
        return all("header:" + name);
    }

    @Override
    public List<String> queryParameters(String name) {
        return all("query:" + name);
    }

    @Override
    public List<String> cookies(String name) {
        return all("cookie:" + name);
    }

    private List<String> all(String name) {
        return values.stream()
                .filter(entry -> entry.getKey().equals(name))
                .map(Map.Entry::getValue)
                .toList();
    }

    private static ClientAddress address(String ip) {
        return ClientAddress.of(Addresses.hop(ip), 64, false);
    }

    @Override
    public String bodyField(String name) {
        return all("body:" + name).get(0);
    }

    @Override
    public long contentLength() {
        return all("header:content-length").stream()
                .mapToLong(Long::parseLong)
                .findAny()
                .orElse(-1);
    }
}
