package dev.sluice.bench;

/** Who is calling. */
enum Scenario {
    MANY_CLIENTS("10,000 clients", Workload.CLIENTS, Workload.ADMITTED_PATH),
    ONE_CLIENT("One hot client", 1, Workload.ADMITTED_PATH),
    REFUSED("One refused client", 1, Workload.REFUSED_PATH);

    final String title;
    final int clients;
    final String path;

    Scenario(String title, int clients, String path) {
        this.title = title;
        this.clients = clients;
        this.path = path;
    }

    boolean isFor(Contender contender) {
        return switch (this) {
            case MANY_CLIENTS -> true;
            case ONE_CLIENT -> contender != Contender.TENFOLD;
            case REFUSED -> contender == Contender.SLUICE || contender == Contender.SHIPPED;
        };
    }
}
