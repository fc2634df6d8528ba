package dev.sluice.autoconfigure;

import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.load.InvalidPolicyException;
import dev.sluice.internal.store.redis.RedisSettings;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.boot.diagnostics.FailureAnalyzer;
import org.springframework.core.Ordered;

/**
 * Shows a mistake in policies, routes or settings as its message alone. Boot's own report on a setting quotes the value,
 * which may be a secret.
 */
final class SluiceFailureAnalyzer implements FailureAnalyzer, Ordered {

    private static final Pattern YAML_PLACE = Pattern.compile("line \\d+, column \\d+(?![\\s\\S]*line \\d+, column)");
    private static final List<String> PREFIXES = List.of("sluice", RedisSettings.PREFIX, "spring.r2dbc");

    @Override
    public @Nullable FailureAnalysis analyze(Throwable failure) {
        BindException binding = null;
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof SetupException || cause instanceof InvalidPolicyException) {
                return new FailureAnalysis(cause.getMessage(), null, cause);
            }
            Matcher place = YAML_PLACE.matcher(String.valueOf(cause.getMessage()));
            if (cause.getClass().getName().startsWith("org.yaml.") && place.find()) {
                return new FailureAnalysis(
                        "A file of settings, such as application.yml, is not valid YAML at " + place.group(),
                        null,
                        cause);
            }
            if (cause instanceof BindException bind
                    && PREFIXES.stream().anyMatch(prefix -> (bind.getName() + ".").startsWith(prefix + "."))) {
                binding = bind;
            }
        }
        return binding == null ? null : new FailureAnalysis(explain(binding), null, binding);
    }

    private static String explain(BindException failure) {
        if (failure.getCause() instanceof UnboundConfigurationPropertiesException unbound) {
            return unbound.getUnboundProperties().stream()
                    .map(property -> unknown(property, failure))
                    .collect(Collectors.joining("\n"));
        }
        String name = failure.getName().toString();
        Class<?> type = failure.getTarget().getType().toClass();
        if (type.isRecord()) {
            return name + ": expected settings under it, such as "
                    + namesIn(name, type).findFirst().orElseThrow();
        }
        return name + ": expected "
                + (type.isEnum()
                        ? "one of "
                                + Phrases.listed(Stream.of(type.getEnumConstants())
                                        .map(value -> value.toString().toLowerCase(Locale.ROOT))
                                        .toList())
                        : "a value of the type "
                                + failure.getTarget().getType().toString().replaceAll("\\w+\\.", ""));
    }

    private static String unknown(ConfigurationProperty property, BindException failure) {
        String name = property.getName().toString();
        String nearest = Collections.min(
                namesIn(
                                failure.getName().toString(),
                                failure.getTarget().getType().toClass())
                        .toList(),
                Comparator.comparing(
                        known -> LevenshteinDistance.getDefaultInstance().apply(name, known)));
        // Boot binds nothing to an empty number or duration, and so reports a known setting too.
        return property.getName().equals(ConfigurationPropertyName.of(nearest))
                ? name + ": expected a value, found nothing"
                : name + ": unknown setting; did you mean " + nearest + "?";
    }

    private static Stream<String> namesIn(String prefix, Class<?> type) {
        return !type.isRecord()
                ? Stream.of(prefix)
                : Stream.of(type.getRecordComponents())
                        .flatMap(part -> namesIn(
                                prefix + "." + DataObjectPropertyName.toDashedForm(part.getName()), part.getType()));
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
