package dev.sluice.cli.docs;

import dev.sluice.cli.Page;
import dev.sluice.cli.Table;
import dev.sluice.internal.policy.Placeholder;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.policy.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.json.JsonMapper;

/** What the public page says of headers and refusals. */
final class ResponseSections {

    private ResponseSections() {}

    /** Takes the default headers. */
    static void addTo(Page page, List<ResponseFormat> formats, Table usualHeaders) {
        List<ResponseFormat> reached = new ArrayList<>();
        for (ResponseFormat format : Stream.concat(formats.stream(), Stream.of(ResponseFormat.DEFAULT))
                .toList()) {
            if (reached.stream().noneMatch(ResponseSections::takesAll)) {
                reached.add(format);
            }
        }
        page.heading(2, "Response headers");
        for (ResponseFormat format : reached) {
            Map<Placeholder, String> names = format.headers();
            if (reached.size() > 1) {
                page.heading(3, takesAll(format) ? "Other requests" : "Requests to " + Sentences.all(format.match()));
            }
            if (names != null && names.isEmpty()) {
                page.paragraph("No header tells of the limits.");
            } else {
                page.table(names == null ? usualHeaders : headers(names));
            }
        }
        page.heading(2, "When you are refused");
        for (ResponseFormat format : reached) {
            Template body = format.body();
            page.paragraph((reached.size() == 1
                            ? "You get"
                            : takesAll(format)
                                    ? "Other requests get"
                                    : "Requests to " + Sentences.all(format.match()) + " get")
                    + " status 429, unless a limit says otherwise, with a JSON body "
                    + (body == null
                            ? "whose detail says why."
                            : "of this form, in which each name in braces stands for its value: "
                                    + JsonMapper.shared().writeValueAsString(body.asWritten())));
        }
    }

    private static boolean takesAll(ResponseFormat format) {
        return format.match().isEmpty()
                || format.match().stream()
                        .anyMatch(endpoint -> endpoint.toString().equals("/**"));
    }

    private static Table headers(Map<Placeholder, String> names) {
        Table table = new Table("Header", "Meaning");
        names.forEach((figure, name) -> table.row(name, meaningOf(figure)));
        return table;
    }

    static String meaningOf(Placeholder figure) {
        return switch (figure) {
            case LIMIT -> "The most that you can have of the limit that you are closest to";
            case REMAINING -> "What is left of it";
            case USED -> "What you have used of it";
            case RESET_AT -> "The Unix time at which all of it is back or, after a refusal, you may try again";
            case RESET_IN -> "Seconds until all of it is back or, after a refusal, you may try again";
            default -> "The name of the limit that you are closest to";
        };
    }
}
