package dev.sluice.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.load.Phrases;
import java.math.BigDecimal;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;
import tools.jackson.databind.json.JsonMapper;

/** Usage as text that is made while it is sent. Its first part waits for the store, so that a failure can be the answer. */
record UsageExport(MediaType type, Flux<String> parts) {

    private static final Pattern FORMULA = Pattern.compile("^(?=\\s*[=+@-])");

    /** Takes whether to add the columns for the unit, the subject and the overage. */
    static UsageExport csv(Stream<List<CounterView>> usage, boolean withMore) {
        return new UsageExport(
                new MediaType("text", "csv", UTF_8),
                joined(
                        usage,
                        view -> row(view)
                                + (withMore
                                        ? "," + text(view.unit()) + "," + text(view.subject()) + ","
                                                + figure(view, CounterView.Figures::overage)
                                        : "")
                                + "\r\n",
                        "tenant,plan,limit,key,period,used,capacity" + (withMore ? ",unit,subject,overage" : "")
                                + "\r\n",
                        "",
                        ""));
    }

    static UsageExport json(Stream<List<CounterView>> usage) {
        return new UsageExport(
                MediaType.APPLICATION_JSON, joined(usage, JsonMapper.shared()::writeValueAsString, "[", ",", "]"));
    }

    private static Flux<String> joined(
            Stream<List<CounterView>> usage,
            Function<CounterView, String> format,
            String start,
            String separator,
            String end) {
        return Flux.fromStream(usage)
                .filter(part -> !part.isEmpty())
                .index((index, part) ->
                        part.stream().map(format).collect(joining(separator, index == 0 ? start : separator, "")))
                .defaultIfEmpty(start)
                .concatWithValues(end)
                .subscribeOn(Schedulers.boundedElastic());
    }

    private static String row(CounterView view) {
        return Stream.of(view.tenant(), view.plan(), view.limit(), view.key(), view.period())
                        .map(UsageExport::text)
                        .collect(joining(","))
                + "," + figure(view, CounterView.Figures::used) + "," + view.capacity();
    }

    private static String figure(CounterView view, Function<CounterView.Figures, BigDecimal> which) {
        return view.figures() == null ? "" : which.apply(view.figures()).toPlainString();
    }

    /** An apostrophe keeps a spreadsheet from running it, and quotes from splitting it at a semicolon. */
    private static String text(@Nullable String cell) {
        String safe =
                FORMULA.matcher(Phrases.printable(requireNonNullElse(cell, ""))).replaceFirst("'");
        return safe.matches("[\\w.-]*") ? safe : '"' + safe.replace("\"", "\"\"") + '"';
    }
}
