package dev.sluice.autoconfigure;

import static dev.sluice.autoconfigure.SluiceProperties.require;

import dev.sluice.internal.admin.AdminToken;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The admin API and the console. Without any token they are off.
 *
 * @param token The bearer token that can do everything.
 * @param tokens Further tokens by name, each with what it can do.
 */
record AdminProperties(
        @DefaultValue("") String token, @DefaultValue Map<String, Scoped> tokens) {

    static final String PREFIX = "sluice.admin";

    /** The name of {@code sluice.admin.token} in the audit log. */
    private static final String MAIN = "admin";

    /**
     * A token with a scope.
     *
     * @param token The bearer token.
     * @param can Any of read, forget, acquire and operate.
     */
    record Scoped(
            @DefaultValue("") String token, @DefaultValue List<String> can) {

        Set<AdminToken.Scope> scopes() {
            return Stream.of(AdminToken.Scope.values())
                    .filter(scope -> can.stream().anyMatch(scope.name()::equalsIgnoreCase))
                    .collect(Collectors.toSet());
        }

        @Override
        public String toString() {
            return "Scoped";
        }
    }

    AdminProperties {
        // A Secret that is made from a file ends in a newline.
        token = token.strip();
        require(!token.contains("${"), PREFIX + ".token: expected a long random text; check that its variable is set");
        Set<String> secrets = new HashSet<>(Set.of(token));
        tokens.forEach((name, scoped) -> {
            String property = PREFIX + ".tokens." + name;
            require(
                    !scoped.token().isBlank() && !scoped.token().contains("${"),
                    property + ".token: expected a long random text; check that its variable is set");
            require(
                    !scoped.can().isEmpty()
                            && scoped.scopes().size()
                                    == Set.copyOf(scoped.can()).size(),
                    property + ".can: expected any of read, forget, acquire and operate");
            require(
                    !name.equals(MAIN),
                    property + ": the audit log has this name for " + PREFIX + ".token; choose another");
            require(
                    secrets.add(scoped.token().strip()),
                    property + ".token: another token is the same; give each its own");
        });
    }

    List<AdminToken> all() {
        return Stream.concat(
                        Stream.of(new AdminToken(MAIN, token, EnumSet.allOf(AdminToken.Scope.class)))
                                .filter(main -> !token.isEmpty()),
                        tokens.entrySet().stream()
                                .map(named -> new AdminToken(
                                        named.getKey(),
                                        named.getValue().token().strip(),
                                        named.getValue().scopes())))
                .toList();
    }

    @Override
    public String toString() {
        return "Admin";
    }
}
