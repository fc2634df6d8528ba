package dev.sluice.internal.admin;

import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.Phrases;
import java.util.Locale;
import java.util.Set;
import org.springframework.http.HttpStatus;

/** A bearer token of the admin API, and what its holder may do. */
public record AdminToken(String name, String secret, Set<Scope> can) {

    /** A kind of command. */
    public enum Scope {
        /** Every command that changes nothing. */
        READ,
        FORGET,
        /** The commands of workers: acquire, settle and renew. */
        ACQUIRE,
        /** Every operator's command that changes something, {@code forget} among them. */
        OPERATE;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Throws an {@link AdminException} unless it has a scope. */
    void require(Scope scope) {
        if (!can.contains(scope) && !(scope == Scope.FORGET && can.contains(Scope.OPERATE))) {
            throw new AdminException(
                    HttpStatus.FORBIDDEN,
                    "The token " + Phrases.quoted(name) + " cannot " + scope + ". It can only "
                            + can.stream().sorted().map(Scope::toString).collect(joining(" and ")));
        }
    }

    @Override
    public String toString() {
        return "AdminToken[" + name + "]";
    }
}
