package dev.sluice.cli.accesslog;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a collector of logs puts around a line. */
enum Wrapper {
    DOCKER("Docker's json-file", null),
    CRI("CRI", Wrapper.TIME + " std(?:out|err) F "),
    SYSLOG(
            "syslog",
            "(?:<\\d++>)?(?:\\w{3} [ \\d]?\\d [\\d:.]++|" + Wrapper.TIME
                    + ") (?:\\S++ )?[A-Za-z][\\w./-]*+(?:\\[\\d++])?: ++"),
    SYSLOG_5424("syslog", "<\\d++>1 (?:\\S++ ){5}(?:-|(?:\\[(?:[^]\\\\]|\\\\.)*+])++) \uFEFF?"),
    SPRING_BOOT("Spring Boot's log", "[^\"]{0,300}?\\bAccessLog ++[:-] "),
    TIMESTAMPS("--timestamps", Wrapper.TIME + " "),
    KUBECTL("kubectl's --prefix", "\\[pod/[^] ]++] "),
    COMPOSE("Compose", "[A-Za-z][\\w.-]*+ ++\\| "),
    STERN_WITH_NAMESPACE("stern", Wrapper.LABEL + "{3}"),
    STERN("stern", Wrapper.LABEL + "{2}"),
    GREP("grep", "[\\w./-]{0,255}[./_-]log[\\w.-]*+:(?:\\d++:(?!:))?");

    private static final String TIME = "\\d{4}-\\d\\d-\\d\\dT[\\d:.]++(?:Z|[-+][\\d:]++)";

    private static final String LABEL = "(?:(?=[\\d-]*+[a-z])[a-z\\d-]++ )";

    private final String title;
    private final @Nullable Pattern prefix;

    Wrapper(String title, @Nullable String prefix) {
        this.title = title;
        this.prefix = prefix == null ? null : Pattern.compile(prefix);
    }

    /** What is inside; null if the line has no such wrapper. */
    Layout.@Nullable Text unwrap(Layout.Text line) {
        if (prefix == null) {
            String inside = line.json().path("log").stringValue(null);
            return inside == null ? null : new Layout.Text(inside.strip());
        }
        Matcher start = prefix.matcher(line.characters());
        return start.lookingAt() ? new Layout.Text(line.characters().substring(start.end())) : null;
    }

    @Override
    public String toString() {
        return title;
    }
}
