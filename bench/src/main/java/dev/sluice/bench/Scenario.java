package dev.sluice.bench;

import java.util.Set;

/** Who is calling. */
enum Scenario {
    MANY_CLIENTS("10,000 clients", Workload.CLIENTS, Workload.ADMITTED_PATH),
    ONE_CLIENT("One hot client", 1, Workload.ADMITTED_PATH),
    ONE_AT_A_TIME("One request at a time", Workload.CLIENTS, Workload.ADMITTED_PATH),
    BODIES("4 KB POST, 32 KB response", Workload.CLIENTS, Workload.LARGE_PATH),
    REFUSED("One refused client", 1, Workload.REFUSED_PATH),
    ACTIONS("10,000 clients' actions", Workload.CLIENTS, Workload.ACQUIRE_PATH),
    ACTIONS_WITH_IDS("The same, each with an id", Workload.CLIENTS, Workload.ACQUIRE_PATH + "?id=");

    final String title;
    final int clients;
    final String path;

    Scenario(String title, int clients, String path) {
        this.title = title;
        this.clients = clients;
        this.path = path;
    }

    /** The scenario of the unfiltered gateway that it is compared with. */
    Scenario comparedWith() {
        return this == REFUSED ? ONE_CLIENT : isFor(Contender.ACQUIRING) ? MANY_CLIENTS : this;
    }

    boolean isFor(Contender contender) {
        if (contender == Contender.ACQUIRING) {
            return path.startsWith(Workload.ACQUIRE_PATH);
        }
        if (Set.of(Contender.UNUSED, Contender.IN_FLIGHT, Contender.LAST_ROUTE).contains(contender)) {
            return this == MANY_CLIENTS;
        }
        return switch (this) {
            case ACTIONS, ACTIONS_WITH_IDS -> false;
            case MANY_CLIENTS -> true;
            case ONE_CLIENT -> contender != Contender.TENFOLD;
            case ONE_AT_A_TIME ->
                Set.of(Contender.UNFILTERED, Contender.SHIPPED, Contender.REQUEST_RATE_LIMITER)
                        .contains(contender);
            case BODIES ->
                !contender.isOnCluster()
                        && !Set.of(
                                        Contender.TENFOLD,
                                        Contender.LOOKED_UP,
                                        Contender.SHEDDING,
                                        Contender.SQL,
                                        Contender.BUCKET4J)
                                .contains(contender);
            case REFUSED ->
                contender == Contender.SLUICE || contender == Contender.SHIPPED || contender == Contender.DECIDING;
        };
    }
}
