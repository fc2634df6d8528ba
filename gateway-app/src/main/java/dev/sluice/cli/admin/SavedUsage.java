package dev.sluice.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.sluice.cli.CommandFailure;
import dev.sluice.internal.billing.UsageRow;
import dev.sluice.internal.policy.Phrases;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.util.Assert;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.exc.StreamReadException;
import tools.jackson.databind.DatabindException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.MappingIterator;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.dataformat.csv.CsvMapper;
import tools.jackson.dataformat.csv.CsvReadFeature;
import tools.jackson.dataformat.csv.CsvSchema;

/** Reads exports and saved events into the rows that are worth restoring: of each unbroken count of a counter and period, the largest. The latest may be from after the store went back to an older copy. */
final class SavedUsage {
    private static final ObjectReader JSON = JsonMapper.shared()
            .reader()
            .with(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .without(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
    private static final ObjectReader CSV = CsvMapper.shared()
            .readerFor(JsonNode.class)
            .with(CsvSchema.emptySchema().withHeader())
            .withFeatures(
                    CsvReadFeature.SKIP_EMPTY_LINES,
                    CsvReadFeature.TRIM_SPACES,
                    CsvReadFeature.FAIL_ON_MISSING_COLUMNS);

    /** The apostrophe with which an export keeps a spreadsheet from running text. */
    private static final Pattern GUARD = Pattern.compile("^'(?=\\s*[=+@-])");

    private static final String EXPECTED =
            "expected an export of sluice usage as CSV or JSON, or events of the feed as JSON";

    private static final Comparator<UsageRow> BY_USAGE =
            Comparator.comparing(UsageRow::used).thenComparing(UsageRow::asOf);

    /** A row, and where it was found. */
    record Found(UsageRow row, String place) {}

    private final Map<String, Found> largest = new HashMap<>();
    private String place = "";

    /** Each tenant's rows are together, oldest first. Of a closed period there are only its final rows. */
    List<Found> rows() {
        Function<UsageRow, String> period = row -> row.counter() + " " + row.period();
        Set<String> closed = largest.values().stream()
                .map(Found::row)
                .filter(row -> row.closed() != null)
                .map(period)
                .collect(Collectors.toSet());
        return largest.values().stream()
                .filter(found -> found.row().closed() != null || !closed.contains(period.apply(found.row())))
                .sorted(Comparator.comparing((Found found) -> found.row().tenant())
                        .thenComparing(found -> found.row().asOf()))
                .toList();
    }

    /**
     * Reads a file, or throws a {@link CommandFailure} that names its line.
     *
     * @param madeAt when an export was made whose rows do not say so, given whether they tell of lost data
     */
    void read(String name, InputStream file, Function<Boolean, Instant> madeAt) throws IOException {
        place = name + ":1";
        BOMInputStream bytes = BOMInputStream.builder()
                .setInputStream(file)
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get();
        try (BufferedReader text = new BufferedReader(
                new InputStreamReader(bytes, requireNonNullElse(bytes.getBOMCharsetName(), UTF_8.name())))) {
            int first;
            int skipped = 0;
            do {
                text.mark(1);
                first = text.read();
                skipped += first == '\n' ? 1 : 0;
            } while (Character.isWhitespace(first));
            Assert.isTrue(first >= 0, "the file is empty");
            text.reset();
            int linesBefore = skipped;
            IntConsumer at = line -> place = name + ":" + (linesBefore + Math.max(1, line));
            try {
                if (first == '{' || first == '[') {
                    readJson(text, at, madeAt);
                } else {
                    readCsv(text, at, madeAt);
                }
            } catch (StreamReadException e) {
                Stream.ofNullable(e.getLocation()).forEach(location -> at.accept(location.getLineNr()));
                throw e;
            }
        } catch (JacksonException | IllegalArgumentException e) {
            throw CommandFailure.failed(place + ": " + Phrases.printable(why(e)) + ". Nothing was restored");
        }
    }

    private void readJson(Reader text, IntConsumer at, Function<Boolean, Instant> madeAt) {
        try (JsonParser parser = JSON.createParser(text)) {
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                if (token != JsonToken.START_ARRAY && token != JsonToken.END_ARRAY) {
                    at.accept(parser.currentTokenLocation().getLineNr());
                    take(JSON.readTree(parser), madeAt);
                }
            }
        }
    }

    /** Takes an event, or a row of a JSON export. */
    private void take(JsonNode node, Function<Boolean, Instant> madeAt) {
        String type = node.path("type").asString("");
        if (type.equals("usage.reported") || type.equals("period.closed")) {
            Assert.isTrue(node.at("/data/usage").isArray(), "the event has no data.usage");
            node.at("/data/usage").forEach(this::keep);
        } else if (type.isEmpty()) {
            Assert.isTrue(node.has("figures") || node.has("day"), EXPECTED);
            ObjectNode row = JsonMapper.shared().createObjectNode();
            Stream.of("plan", "limit", "team", "key", "subject", "period", "capacity", "unit", "soft", "counter", "day")
                    .forEach(name -> row.set(name, node.get(name)));
            Map.of(
                            "tenant",
                            "/owner",
                            "used",
                            "/figures/used",
                            "as_of",
                            "/saved/asOf",
                            "since",
                            "/saved/since",
                            "restored",
                            "/saved/restored",
                            "reset",
                            "/saved/reset",
                            "time_zone",
                            "/saved/timeZone",
                            "billing_day",
                            "/saved/billingDay",
                            "closed",
                            "/saved/closed")
                    .forEach((name, path) -> row.set(name, node.at(path).isMissingNode() ? null : node.at(path)));
            takeFromAnExport(row.removeNulls(), node.has("dataLost"), madeAt);
        }
    }

    private void readCsv(Reader text, IntConsumer at, Function<Boolean, Instant> madeAt) {
        try (MappingIterator<JsonNode> lines = CSV.readValues(text)) {
            boolean hasRows = lines.hasNextValue();
            List<String> columns = ((CsvSchema) lines.parserSchema())
                    .getColumnNames().stream()
                            .map(name -> name.toLowerCase(Locale.ROOT))
                            .toList();
            Assert.isTrue(
                    Stream.of("tenant", "plan", "limit", "period", "used").allMatch(columns::contains),
                    EXPECTED + ". A CSV file has commas, and the columns tenant, plan, limit, period and used");
            for (; hasRows; hasRows = lines.hasNextValue()) {
                at.accept(lines.parser().currentLocation().getLineNr());
                ObjectNode row = JsonMapper.shared().createObjectNode();
                lines.nextValue()
                        .forEachEntry((name, cell) -> row.put(
                                name.toLowerCase(Locale.ROOT),
                                cell.asString().isEmpty()
                                        ? null
                                        : GUARD.matcher(cell.asString()).replaceFirst("")));
                row.removeNulls();
                Stream.of("tenant", "used")
                        .forEach(name -> Assert.isTrue(row.has(name) || !row.has("period"), name + " is missing"));
                takeFromAnExport(row, row.has("data_lost"), madeAt);
            }
        }
    }

    /** An export also lists counters that are not monthly, are no tenant's, or are no longer kept. */
    private void takeFromAnExport(ObjectNode row, boolean isAfterALoss, Function<Boolean, Instant> madeAt) {
        Assert.isTrue(!row.has("day"), "days cannot be restored; use an export without --daily");
        if (row.has("period") && row.has("tenant") && row.has("used")) {
            keep(
                    row.has("as_of")
                            ? row
                            : row.put("as_of", madeAt.apply(isAfterALoss).toString()));
        }
    }

    private void keep(JsonNode node) {
        Assert.isTrue(node.isObject(), EXPECTED);
        // This character stands for bytes that are no text. A row with an id names its counter all the same.
        Assert.isTrue(node.has("counter") || node.toString().indexOf('\uFFFD') < 0, "expected text in UTF-8");
        UsageRow row = JSON.treeToValue(node, UsageRow.class);
        if (row.used().signum() > 0) {
            // Rows that do not say since when they count may be of different counts, so of those the time tells them
            // apart.
            String count = Stream.of(
                            row.tenant(),
                            row.counter() == null
                                    ? List.of(
                                            row.limit(),
                                            "" + row.team(),
                                            "" + row.key(),
                                            "" + row.subject(),
                                            "" + row.unit())
                                    : row.counter(),
                            row.period(),
                            row.closed() != null ? "closed" : row.since() == null ? row.asOf() : row.since())
                    .map(Object::toString)
                    .collect(joining("\n"));
            largest.merge(
                    count,
                    new Found(row, place),
                    (one, other) -> BY_USAGE.compare(one.row(), other.row()) >= 0 ? one : other);
        }
    }

    private static String why(Exception error) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(error);
        if (error instanceof DatabindException binding && !binding.getPath().isEmpty()) {
            String field = binding.getPath().get(0).getPropertyName();
            return field + ": expected "
                    + switch (field) {
                        case "used", "capacity", "overage", "reset" -> "a number such as 1234.5";
                        default -> "it as Sluice wrote it";
                    };
        }
        return cause instanceof JacksonException syntax
                ? syntax.getOriginalMessage().split("\\R|: enable `", 2)[0]
                : String.valueOf(cause.getMessage());
    }
}
