package dev.sluice.internal.policy;

/**
 * Where something was written.
 *
 * @param line counted from 1; 0 where there is none to name
 */
public record Origin(String file, int line) {

    private static final int DATA = -1;

    /** Where a number came from that a caller has brought, such as "the key service". */
    public static Origin ofData(String source) {
        return new Origin(source, DATA);
    }

    public boolean cameWithACaller() {
        return line == DATA;
    }

    @Override
    public String toString() {
        return line <= 0 ? file : file + ":" + line;
    }
}
