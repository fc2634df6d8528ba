package dev.sluice.identify;

import dev.sluice.request.UncountableRequestException;
import java.net.URLDecoder;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Finds fields in a URL-encoded form. */
final class FormBody implements Body {

    private final String form;
    private final Charset charset;

    FormBody(String form, Charset charset) {
        this.form = form;
        this.charset = charset;
    }

    @Override
    public List<String> values(String path) {
        // Many servers read JSON whatever its label, and one body can be both with a different name in each.
        if (Fields.fold(form).startsWith("{")) {
            throw new UncountableRequestException("The body is labelled as a form but looks like JSON.");
        }
        List<String> values = new ArrayList<>();
        for (String pair : form.split("&", -1)) {
            collect(pair, path, values);
            // Some servers also start a new field at a semicolon.
            Stream.of(pair.split(";", -1)).forEach(part -> collect(part, path, values));
        }
        return values;
    }

    private void collect(String pair, String path, List<String> values) {
        String[] parts = pair.split("=", 2);
        String name = Fields.pathOf(decode(parts[0]));
        if (name.startsWith(path + ".")) {
            throw Fields.notScalar(path);
        }
        if (name.equals(path)) {
            values.add(parts.length == 2 ? decode(parts[1]) : "");
        }
    }

    private String decode(String text) {
        try {
            return URLDecoder.decode(text, charset);
        } catch (IllegalArgumentException e) {
            throw new UncountableRequestException("The form has a % that is not followed by two hex digits.");
        }
    }
}
