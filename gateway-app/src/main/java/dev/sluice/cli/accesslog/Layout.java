package dev.sluice.cli.accesslog;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.MissingNode;

/** Where a format has its fields. A line fits it wholly or not at all. */
interface Layout {

    /** The text of each field that the line has; null if the line does not fit. */
    @Nullable
    Map<Field, String> fieldsOf(Text line);

    /** Adds to a request what only this format knows. */
    default Line complete(Entry entry, Text line) {
        return entry;
    }

    /** A line, which is read as JSON at most once. */
    final class Text {
        private final String characters;
        private @Nullable JsonNode json;

        Text(String characters) {
            this.characters = characters;
        }

        String characters() {
            return characters;
        }

        /** A missing node unless it is an object. */
        JsonNode json() {
            if (json == null) {
                try {
                    json = characters.startsWith("{")
                            ? JsonMapper.shared().readTree(characters)
                            : MissingNode.getInstance();
                } catch (JacksonException notJson) {
                    json = MissingNode.getInstance();
                }
            }
            return json;
        }
    }
}
