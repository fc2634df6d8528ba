package dev.sluice.cli.accesslog;

import java.util.Set;
import java.util.regex.Pattern;
import org.springframework.http.HttpMethod;

/**
 * A logged request line, however odd.
 *
 * @param method "-" if the line is no request, which then falls only under limits that cover everything
 */
record RequestLine(String method, String target) {
    private static final Pattern AUTHORITY = Pattern.compile("^\\w+://[^/?]*/?");
    private static final Pattern METHOD = Pattern.compile("[A-Za-z-]{1,20}");
    private static final Set<String> USUAL_METHODS = Set.of("GET", "POST");

    static RequestLine of(String line) {
        int space = line.indexOf(' ');
        String method = line.substring(0, Math.max(0, space));
        if (!USUAL_METHODS.contains(method) && !METHOD.matcher(method).matches()) {
            return new RequestLine("-", "/");
        }
        int protocol = line.lastIndexOf(" HTTP/");
        String target =
                line.substring(space, protocol < 0 ? line.length() : protocol).strip();
        if (!target.startsWith("/")) {
            target = AUTHORITY.matcher(target).replaceFirst("/");
        }
        if (target.contains("\\")) {
            target = target.replaceAll("\\\\x(?=\\p{XDigit}{2})", "%")
                    .replace("\\\"", "%22")
                    .replace("\\\\", "%5C");
        }
        return new RequestLine(
                HttpMethod.valueOf(method).name(), target.startsWith("/") ? target.replace(" ", "%20") : "/");
    }
}
