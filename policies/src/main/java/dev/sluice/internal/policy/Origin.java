package dev.sluice.internal.policy;

/**
 * Where something was written.
 *
 * @param line counted from 1; 0 where there is none to name
 */
public record Origin(String file, int line) {

    @Override
    public String toString() {
        return line == 0 ? file : file + ":" + line;
    }
}
