package dev.sluice.internal.policy;

import java.util.Locale;

/**
 * One thing that a limit counts by.
 *
 * @param name which header, query parameter, cookie, path variable or field of the body; empty for the other kinds
 */
public record By(Kind kind, String name) {

    public static final By IP = new By(Kind.IP, "");
    public static final By RESOLVER = new By(Kind.RESOLVER, "");
    public static final By KEY = new By(Kind.KEY, "");
    public static final By TENANT = new By(Kind.TENANT, "");

    /** Where the value comes from. */
    public enum Kind {
        IP,
        KEY,
        TENANT,
        TEAM,
        USER,
        GLOBAL,
        MODEL,
        TOOL,
        /** The key that a host app's {@code KeyResolver} gives, for a limit on a route. */
        RESOLVER,
        HEADER,
        QUERY,
        COOKIE,
        PATH,
        BODY;

        private final String word = name().toLowerCase(Locale.ROOT);

        public boolean isNamed() {
            return this == HEADER || this == QUERY || this == COOKIE || this == PATH || this == BODY;
        }

        @Override
        public String toString() {
            return word;
        }
    }

    /** The reverse of {@link #toString}. */
    public static By of(String text) {
        String[] parts = text.split(":", 2);
        return new By(Kind.valueOf(parts[0].toUpperCase(Locale.ROOT)), parts.length == 2 ? parts[1] : "");
    }

    /** Whether the value says what is called, and so is neither a secret nor anything of the caller's. */
    public boolean isWhatIsCalled() {
        return kind == Kind.MODEL || kind == Kind.TOOL || kind == Kind.PATH;
    }

    /** Whether the value belongs to one tenant, so that no other can reach its counter. */
    public boolean isCaller() {
        return kind == Kind.KEY || kind == Kind.TENANT || kind == Kind.TEAM || kind == Kind.USER;
    }

    @Override
    public String toString() {
        return kind.isNamed() ? kind + ":" + name : kind.toString();
    }
}
