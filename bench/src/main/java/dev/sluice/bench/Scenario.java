package dev.sluice.bench;

/** Who is calling. */
enum Scenario {
    MANY_CLIENTS("10,000 clients", Workload.CLIENTS, Workload.ADMITTED_PATH),
    ONE_CLIENT("One hot client", 1, Workload.ADMITTED_PATH),
    ONE_AT_A_TIME("One request at a time", Workload.CLIENTS, Workload.ADMITTED_PATH),
    BODIES("4 KB POST, 32 KB response", Workload.CLIENTS, Workload.LARGE_PATH),
    REFUSED("One refused client", 1, Workload.REFUSED_PATH),
    BROWSER("A browser's headers", Workload.CLIENTS, Workload.ADMITTED_PATH),
    MANY_CONNECTIONS("1,000 connections", Workload.CLIENTS, Workload.ADMITTED_PATH),
    SKEWED("Clients by Zipf's law", Workload.CLIENTS, Workload.ADMITTED_PATH),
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
        return this == REFUSED ? ONE_CLIENT : Contender.ACQUIRING.faces(this) ? MANY_CLIENTS : this;
    }

    int connections() {
        return this == ONE_AT_A_TIME ? 1 : this == MANY_CONNECTIONS ? 1000 : 64;
    }

    /** Whether it is measured with the features, and not with the other limiters. */
    boolean isAFeature() {
        return compareTo(BROWSER) >= 0;
    }
}
