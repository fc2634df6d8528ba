package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.Table;
import dev.sluice.internal.policy.Origin;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Judges whether one log has been understood. It refuses a log rather than let a part of it stand for the whole. */
final class Legibility {

    /** So many lines of requests may always be damaged, and beyond that one for every so many that were read. */
    private static final int DAMAGED = 2;

    private static final int READ_FOR_EACH_DAMAGED = 20;
    private static final int ENOUGH_TO_GIVE_UP = 10_000;
    private static final int MAX_SHOWN_LENGTH = 1000;

    private static final Pattern METHOD = Pattern.compile("\\b(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)\\b");

    /** The errors of NGINX, Apache, Spring Boot and Kubernetes' programs share a container's output with its access log. */
    private static final Pattern MESSAGE = Pattern.compile(
            "\\[(\\w*:)?(debug|info|notice|warn|warning|error|crit|alert|emerg)]|\\b[IWE]\\d{4} \\d\\d:|(?:DEBUG|INFO|WARN|ERROR) \\d+ --- (?!.*AccessLog)");

    private static final Pattern JSON_ARRAY = Pattern.compile("\\[\\s*+(?:\\{\\s*+(?:\".*)?)?");

    private record Example(Origin origin, String line) {}

    private static final class Misfits {
        private long count;
        private @Nullable Example first;

        void add(Supplier<Origin> origin, String line) {
            if (count++ == 0) {
                first = new Example(origin.get(), line.substring(0, Math.min(line.length(), MAX_SHOWN_LENGTH)));
            }
        }
    }

    private final Formats formats;
    private final Misfits unknownRequests = new Misfits();
    private final Misfits others = new Misfits();
    private final Misfits withoutAClient = new Misfits();
    private final Misfits withoutARequest = new Misfits();
    private long read;

    Legibility(Formats formats) {
        this.formats = formats;
    }

    void note(Line line, String text, Supplier<Origin> origin) {
        if (line instanceof Entry entry) {
            read++;
            if (entry.method().equals("-")) {
                withoutARequest.add(origin, text);
            }
        } else if (line == Line.Other.WITHOUT_A_CLIENT) {
            withoutAClient.add(origin, text);
        } else if (line == Line.Other.UNKNOWN
                && read + others.count == 0
                && JSON_ARRAY.matcher(text).matches()) {
            throw CommandFailure.failed(
                    origin.get()
                            + ": this log is one JSON array, and Sluice reads one object on each line, oldest first. To convert it: jq -c '.[]' FILE, or for one that has the newest first: jq -c 'reverse[]' FILE");
        } else if (line == Line.Other.UNKNOWN) {
            (METHOD.matcher(text).find() && !MESSAGE.matcher(text).find() ? unknownRequests : others).add(origin, text);
        }
        if (read == 0 && unknownRequests.count > ENOUGH_TO_GIVE_UP) {
            check();
        }
    }

    /** Throws if the lines so far do not give a true picture. */
    void check() {
        String misfit =
                formats.areGiven() ? "does not fit the format that you gave" : "is in no format that Sluice knows";
        if (unknownRequests.count > (read == 0 ? 0 : Math.max(DAMAGED, read / READ_FOR_EACH_DAMAGED))) {
            throw refusal(unknownRequests, misfit);
        }
        if (withoutAClient.count > read) {
            throw refusal(
                    withoutAClient, "names no client, as when the log has only X-Forwarded-For and no proxy set it");
        }
        if (read == 0 && others.count > 0) {
            throw refusal(others, misfit);
        }
        if (withoutARequest.count > DAMAGED && withoutARequest.count == read) {
            throw refusal(withoutARequest, "has no method and path where its format expects them");
        }
    }

    private CommandFailure refusal(Misfits lines, String what) {
        formats.fields().check();
        Example first = requireNonNull(lines.first);
        String advice = first.line().startsWith("{")
                ? "Say where its fields are, as in: --field client=ip --field time=ts --field method=http.method --field path=http.url"
                : "Describe it as your NGINX's log_format or your Apache's LogFormat does, as in: "
                        + "--log-format '$remote_addr $host - $remote_user [$time_local] \"$request\" $status $rest'";
        return CommandFailure.failed(first.origin() + ": this line " + what
                + (lines.count > 1 ? ", like " + Table.counted(lines.count - 1, "other") : "") + ":\n  "
                + first.line() + "\n" + advice
                + (read > withoutARequest.count
                        ? "\nIf such lines are another program's, take them out of the log."
                        : "")
                + "\nThese formats are known by name: " + String.join(", ", Formats.names()) + ".");
    }
}
