package dev.sluice.cli.accesslog;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The format in which a line was read.
 *
 * @param facts a bit for each thing that it tells of a request beside its time, client, method and path
 */
public record Format(String name, int facts) {

    /** Something that not every format has. */
    public enum Fact {
        CALLER,
        MODEL_CALL,
        QUERY,
        STATUS,
        USER_AGENT,
        DURATION,
        REQUEST_BYTES,
        FRACTIONS_OF_SECONDS,

        /** A forwarded address, from a peer that is not trusted. */
        IGNORED_HOPS;

        @SuppressWarnings("EnumOrdinal")
        int bitIf(boolean holds) {
            return holds ? 1 << ordinal() : 0;
        }
    }

    static Format of(String name, Fact... facts) {
        return new Format(
                name, Stream.of(facts).mapToInt(fact -> fact.bitIf(true)).sum());
    }

    /** It is spelt out, as is {@link #hashCode}, because a record's own are slow and every line needs them often. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Format format && facts == format.facts && name.equals(format.name);
    }

    @Override
    public int hashCode() {
        return name.hashCode() + facts;
    }

    public boolean has(Fact fact) {
        return (facts & fact.bitIf(true)) != 0;
    }
}
