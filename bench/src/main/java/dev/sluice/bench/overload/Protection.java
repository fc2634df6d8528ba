package dev.sluice.bench.overload;

/** What stands before the upstream. */
enum Protection {
    NONE("No protection"),
    IN_FLIGHT("A hand-tuned `in-flight`"),
    GRADIENT2("Gradient2"),
    LOAD_SHEDDING("`LoadShedding`");

    final String title;

    Protection(String title) {
        this.title = title;
    }
}
