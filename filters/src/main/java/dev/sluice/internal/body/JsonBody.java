package dev.sluice.internal.body;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.request.UncountableRequestException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.json.JsonMapper;

/** Finds fields in JSON. It reads tokens rather than a tree, which would keep only one of two fields with one name. */
final class JsonBody implements Body {

    private static final int MAX_SCALE = 100;

    private final byte[] json;

    JsonBody(byte[] json) {
        this.json = json;
    }

    static boolean looksLikeOne(byte[] bytes) {
        return Fields.fold(new String(bytes, UTF_8)).startsWith("{");
    }

    @Override
    public List<String> values(String path) {
        try (JsonParser parser = JsonMapper.shared().createParser(json)) {
            List<String> values = new ArrayList<>();
            if (parser.nextToken() == JsonToken.START_OBJECT) {
                collect(parser, path, values);
                if (parser.nextToken() == null) {
                    return values;
                }
            }
        } catch (JacksonException | NumberFormatException e) {
            // Its message would quote the body.
        }
        throw new UncountableRequestException("The body is not one valid JSON object.");
    }

    private static void collect(JsonParser parser, String path, List<String> values) {
        while (parser.nextToken() == JsonToken.PROPERTY_NAME) {
            String name = Fields.fold(parser.currentName());
            JsonToken token = parser.nextToken();
            if (name.equals(path)) {
                values.add(scalar(parser, token, path));
            } else if (token == JsonToken.START_OBJECT && path.startsWith(name + ".")) {
                collect(parser, path.substring(name.length() + 1), values);
            } else {
                parser.skipChildren();
            }
        }
    }

    private static String scalar(JsonParser parser, JsonToken token, String path) {
        if (!token.isScalarValue()) {
            throw Fields.notScalar(path);
        }
        if (token.isNumeric()) {
            // 7, 7.0 and 0.7e1 are one number.
            BigDecimal number = parser.getDecimalValue();
            return Math.abs((long) number.scale()) > MAX_SCALE
                    ? ""
                    : number.stripTrailingZeros().toPlainString();
        }
        return token == JsonToken.VALUE_NULL ? "" : parser.getString();
    }
}
