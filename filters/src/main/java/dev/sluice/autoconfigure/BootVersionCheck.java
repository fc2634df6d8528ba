package dev.sluice.autoconfigure;

import dev.sluice.internal.gateway.SetupException;
import java.util.regex.Pattern;
import org.springframework.boot.SpringBootVersion;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;

/** Stops start-up on a Spring Boot that is too old, before a missing class does so obscurely. It has to load on Boot 3. */
final class BootVersionCheck implements ApplicationContextInitializer<ConfigurableApplicationContext> {

    private static final Pattern TOO_OLD = Pattern.compile("([123]|4\\.0)\\..*");

    @Override
    public void initialize(ConfigurableApplicationContext context) {
        check(String.valueOf(SpringBootVersion.getVersion()));
    }

    static void check(String version) {
        if (TOO_OLD.matcher(version).matches()) {
            throw new SetupException("Sluice needs Spring Boot 4.1 or later, and this app has " + version + ".");
        }
    }
}
