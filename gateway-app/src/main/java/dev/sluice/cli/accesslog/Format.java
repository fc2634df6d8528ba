package dev.sluice.cli.accesslog;

import java.util.Set;

/** The kinds of line that can be read, and what each tells of a request beside its time, client, method and path. */
public enum Format {
    COMMON("Common", Fact.QUERY),
    COMBINED("Combined", Fact.QUERY, Fact.USER_AGENT),
    INGRESS_NGINX("ingress-nginx", Fact.QUERY, Fact.USER_AGENT, Fact.DURATION),
    ENVOY("Envoy", Fact.QUERY, Fact.USER_AGENT, Fact.DURATION, Fact.REQUEST_BYTES, Fact.FRACTIONS_OF_SECONDS),
    ALB("AWS ALB", Fact.QUERY, Fact.USER_AGENT, Fact.DURATION, Fact.FRACTIONS_OF_SECONDS),
    SLUICE("Sluice", Fact.CALLER, Fact.MODEL_CALL, Fact.DURATION, Fact.REQUEST_BYTES, Fact.FRACTIONS_OF_SECONDS);

    /** Something that not every format has. */
    public enum Fact {
        CALLER,
        MODEL_CALL,
        QUERY,
        USER_AGENT,
        DURATION,
        REQUEST_BYTES,
        FRACTIONS_OF_SECONDS
    }

    private final String title;

    @SuppressWarnings("ImmutableEnumChecker")
    private final Set<Fact> facts;

    Format(String title, Fact... facts) {
        this.title = title;
        this.facts = Set.of(facts);
    }

    public boolean has(Fact fact) {
        return facts.contains(fact);
    }

    @Override
    public String toString() {
        return title;
    }
}
