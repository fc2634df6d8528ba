package dev.sluice.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.load.Problem;
import dev.sluice.internal.policy.load.YamlErrors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.boot.origin.PropertySourceOrigin;
import org.springframework.boot.origin.TextResourceOrigin;
import org.springframework.core.env.PropertySource;
import org.springframework.core.io.FileSystemResource;

/** An {@code application.yml}, as Spring reads it. Each of its documents is checked by itself, since each may be a profile's. */
record RoutesFile(String name, ConfigurationPropertySource properties, Binder binder) {

    /** No policy file has such a field. */
    private static final Pattern SIGN = Pattern.compile("(?m)^\\W{0,3}(spring|sluice|server|management)[.:]");

    /** Whether it is one, whatever its name. */
    static boolean isOne(Path path) {
        try (InputStream in = Files.newInputStream(path)) {
            String text = new String(in.readNBytes(1 << 20), ISO_8859_1).replace("\0", "");
            return SIGN.matcher(text.replaceAll("(?m)^[ \\t#].*", "")).find() && !text.contains("apiVersion");
        } catch (IOException reportedAsAPolicy) {
            return false;
        }
    }

    /** Its documents. A placeholder takes its value from the file, or else its default. */
    static List<RoutesFile> read(Path path, List<Problem> problems) throws IOException {
        try {
            List<PropertySource<?>> documents =
                    new YamlPropertySourceLoader().load(path.toString(), new FileSystemResource(path));
            return documents.stream()
                    .map(document -> requireNonNull(ConfigurationPropertySource.from(document)))
                    .map(source -> new RoutesFile(
                            path.toString(),
                            source,
                            new Binder(List.of(source), new PropertySourcesPlaceholdersResolver(documents))))
                    .toList();
        } catch (RuntimeException e) {
            problems.add(YamlErrors.problemOf(e, path.toString()));
            return List.of();
        }
    }

    /** A problem at the first line that has this property, or one under it. */
    Problem problem(Problem.Severity severity, String property, String message) {
        ConfigurationPropertyName parent = ConfigurationPropertyName.adapt(property, '.');
        int line = names().filter(other -> parent.equals(other) || parent.isAncestorOf(other))
                .map(other -> requireNonNull(properties.getConfigurationProperty(other))
                        .getOrigin())
                .mapToInt(RoutesFile::lineOf)
                .min()
                .orElse(0);
        return new Problem(severity, new Origin(name, line), "", message);
    }

    Stream<ConfigurationPropertyName> names() {
        return ((IterableConfigurationPropertySource) properties).stream();
    }

    private static int lineOf(org.springframework.boot.origin.@Nullable Origin origin) {
        if (origin instanceof PropertySourceOrigin source) {
            return lineOf(source.getOrigin());
        }
        return origin instanceof TextResourceOrigin text && text.getLocation() != null
                ? text.getLocation().getLine() + 1
                : 0;
    }
}
