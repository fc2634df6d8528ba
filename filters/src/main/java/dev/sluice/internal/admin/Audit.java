package dev.sluice.internal.admin;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.core.json.JsonWriteFeature;
import tools.jackson.databind.json.JsonMapper;

/** One line of JSON for every change. */
final class Audit {
    private static final Logger log = LoggerFactory.getLogger("dev.sluice.audit");

    /** The arguments that are left out, since they may be a person's name, or a key, or are too many. */
    private static final Set<String> PRIVATE = Set.of("user", "value", "key-hash", "row");

    private Audit() {}

    static void write(String action, Call call, Object outcome) {
        Map<String, Object> line = new LinkedHashMap<>();
        line.put("audit", action);
        line.put("token", call.token().name());
        line.put("operator", call.operator());
        line.put("from", call.peer());
        new TreeMap<>(call.arguments().values())
                .forEach((name, values) -> line.put(name, PRIVATE.contains(name) ? "(withheld)" : values.get(0)));
        line.put("outcome", outcome);
        log.info(
                "{}",
                JsonMapper.shared()
                        .writer()
                        .with(JsonWriteFeature.ESCAPE_NON_ASCII)
                        .writeValueAsString(line));
    }
}
