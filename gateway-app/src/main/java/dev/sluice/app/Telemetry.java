package dev.sluice.app;

import java.util.Map;
import java.util.stream.Stream;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.MapPropertySource;

/**
 * Turns OTLP and tracing on only once they have somewhere to go. Boot would otherwise send metrics to localhost, and
 * make spans of every request for nobody.
 */
final class Telemetry {
    private Telemetry() {}

    static void addDefaults(ConfigurableEnvironment environment) {
        boolean metrics = hasEndpoint(environment, "management.otlp.metrics.export.url");
        boolean traces = hasEndpoint(environment, "management.opentelemetry.tracing.export.otlp.endpoint");
        Map<String, Object> defaults = Map.of(
                "management.otlp.metrics.export.enabled",
                metrics,
                "management.observations.enable.http.server.requests",
                traces,
                GatewayProperties.PREFIX + ".observability.enabled",
                traces);
        environment.getPropertySources().addLast(new MapPropertySource("sluice-telemetry", defaults));
    }

    /** Whether there is somewhere to send to. Boot has turned the OTEL_ variables into these properties by now. */
    private static boolean hasEndpoint(Environment environment, String property) {
        return Stream.of(property, "management.opentelemetry.otlp.endpoint")
                .anyMatch(name -> !environment.getProperty(name, "").isBlank());
    }
}
