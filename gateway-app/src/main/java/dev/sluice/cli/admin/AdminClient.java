package dev.sluice.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.cli.CommandFailure;
import dev.sluice.internal.admin.AdminAuthFilter;
import dev.sluice.internal.admin.Arguments;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.io.IOUtils;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Calls the admin API that the environment names. */
final class AdminClient {
    private static final String ENDPOINT = "/actuator/sluice";

    /** A whole answer. It is kept compressed, since an export can be larger than the heap, and must not be printed in part. */
    record Answer(HttpHeaders headers, ByteArrayOutputStream compressed) {
        Reader text() throws IOException {
            return new InputStreamReader(
                    new GZIPInputStream(new ByteArrayInputStream(compressed.toByteArray())), UTF_8);
        }
    }

    private final HttpClient http = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(Duration.ofSeconds(5))
            .build();
    private final String url;
    private final String token;

    AdminClient(Map<String, String> environment) {
        String address =
                environment.getOrDefault("SLUICE_ADMIN_URL", "").strip().replaceFirst("/+$", "");
        address = address.isEmpty() ? "http://localhost:8081" : address.contains("://") ? address : "http://" + address;
        this.url = address.endsWith("/sluice") && !address.endsWith("//sluice") ? address : address + ENDPOINT;
        this.token = environment.getOrDefault("SLUICE_ADMIN_TOKEN", "").strip();
        if (!token.matches("[ -~]+")) {
            throw CommandFailure.wrongUsage(
                    "Set SLUICE_ADMIN_TOKEN to the gateway's sluice.admin.token, and SLUICE_ADMIN_URL to its management port");
        }
    }

    String get(String command, Arguments arguments) {
        return textOf(download(command, arguments));
    }

    Answer download(String command, Arguments arguments) {
        return send(request(command + "?" + form(arguments)));
    }

    String post(String command, Arguments arguments) {
        return textOf(send(request(command)
                .header("Content-Type", "application/x-www-form-urlencoded")
                .POST(HttpRequest.BodyPublishers.ofString(form(arguments)))));
    }

    <T> T parse(String json, Class<T> type) {
        try {
            return JsonMapper.shared().readValue(json, type);
        } catch (JacksonException e) {
            throw notTheApi();
        }
    }

    private HttpRequest.Builder request(String target) {
        try {
            return HttpRequest.newBuilder(URI.create(url + "/" + target))
                    .header("Authorization", "Bearer " + token)
                    .header(
                            AdminAuthFilter.OPERATOR,
                            URLEncoder.encode(System.getProperty("user.name"), UTF_8)
                                    .replace("+", "%20"))
                    .timeout(Duration.ofSeconds(90));
        } catch (IllegalArgumentException e) {
            throw CommandFailure.wrongUsage(
                    "SLUICE_ADMIN_URL: expected the management port's address, such as http://localhost:8081");
        }
    }

    private static String textOf(Answer answer) {
        try {
            return IOUtils.toString(answer.text());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Answer send(HttpRequest.Builder request) {
        HttpResponse<InputStream> response;
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        try (OutputStream compressing = new GZIPOutputStream(body)) {
            response = http.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
            response.body().transferTo(compressing);
        } catch (IOException | InterruptedException e) {
            throw CommandFailure.failed("No answer from " + url + " ("
                    + e.getClass().getSimpleName() + "). Is SLUICE_ADMIN_URL the management port?");
        }
        // Only the admin API's answers have this, so an upstream's 200 is not taken for success.
        if (response.headers().firstValue(AdminAuthFilter.MARK).isEmpty()) {
            throw response.statusCode() == 404 || response.statusCode() == 200
                    ? notTheApi()
                    : intercepted(response.statusCode());
        }
        Answer answer = new Answer(response.headers(), body);
        if (response.statusCode() == 200) {
            return answer;
        }
        String detail = parse(textOf(answer), JsonNode.class)
                .path("detail")
                .asString("The gateway answered " + response.statusCode());
        throw response.statusCode() == 400 ? CommandFailure.wrongUsage(detail) : CommandFailure.failed(detail);
    }

    private CommandFailure notTheApi() {
        return CommandFailure.failed("There is no admin API at " + url
                + ". It is on the management port, and only if sluice.admin.token is set");
    }

    private CommandFailure intercepted(int status) {
        return CommandFailure.failed("The answer from " + url + " is a " + status
                + ", and not from the admin API. Either sluice.admin.token is not set there, "
                + "or this is not the management port, or a proxy is in the way");
    }

    private static String form(Arguments arguments) {
        return arguments.values().entrySet().stream()
                .flatMap(argument -> argument.getValue().stream()
                        .map(value -> argument.getKey() + "=" + URLEncoder.encode(value, UTF_8)))
                .collect(joining("&"));
    }
}
