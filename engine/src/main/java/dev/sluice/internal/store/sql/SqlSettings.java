package dev.sluice.internal.store.sql;

import io.r2dbc.spi.ConnectionFactoryOptions;
import io.r2dbc.spi.Option;
import java.util.Map;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** Spring Boot's {@code spring.r2dbc.*} properties, as far as they say how to reach the database. */
public record SqlSettings(
        @DefaultValue("") String url,
        @DefaultValue("") String name,
        @DefaultValue("") String username,
        @DefaultValue("") String password,
        @DefaultValue Map<String, String> properties) {
    public static final String PREFIX = "spring.r2dbc";

    /**
     * The driver's options. As with Boot, what the URL says comes first. Throws an {@link IllegalArgumentException}
     * that is free of passwords.
     */
    @SuppressWarnings("UnusedException")
    ConnectionFactoryOptions options() {
        String expected =
                PREFIX + ".url: expected r2dbc:mariadb://host:3306/database or r2dbc:mysql://host:3306/database";
        String plain = url.strip().replaceFirst("^(r2dbcs?):pool:", "$1:");
        if (!plain.matches("r2dbcs?:(mariadb|mysql):.+")) {
            throw new IllegalArgumentException(expected);
        }
        ConnectionFactoryOptions.Builder options = ConnectionFactoryOptions.builder();
        if (plain.startsWith("r2dbcs:")) {
            // By themselves, one driver would use no TLS and the other would trust any certificate.
            options.option(Option.valueOf("sslMode"), "VERIFY_IDENTITY")
                    .option(Option.valueOf("fallbackToSystemTrustStore"), "true");
        }
        properties.forEach((key, value) -> options.option(Option.valueOf(key), value));
        Map.of(ConnectionFactoryOptions.DATABASE, name, ConnectionFactoryOptions.USER, username)
                .forEach((option, value) -> {
                    if (!value.isEmpty()) {
                        options.option(option, value);
                    }
                });
        if (!password.isEmpty()) {
            options.option(ConnectionFactoryOptions.PASSWORD, password);
        }
        try {
            options.from(ConnectionFactoryOptions.parse(plain));
        } catch (RuntimeException e) {
            throw new IllegalArgumentException(expected + ", with any password percent-encoded");
        }
        ConnectionFactoryOptions all = options.build();
        if (!all.hasOption(ConnectionFactoryOptions.DATABASE) || !all.hasOption(ConnectionFactoryOptions.USER)) {
            throw new IllegalArgumentException(expected + ", and " + PREFIX + ".username");
        }
        return all;
    }

    /** Leaves out the password. */
    @Override
    public String toString() {
        return "SqlSettings";
    }
}
