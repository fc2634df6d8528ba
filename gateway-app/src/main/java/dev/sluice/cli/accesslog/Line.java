package dev.sluice.cli.accesslog;

/** What a line of a log turns out to be. */
sealed interface Line permits Entry, Line.Other {

    /** A line that gives no request. */
    enum Other implements Line {
        /** It fits no format. */
        UNKNOWN,

        /** It fits one, and names no client. */
        WITHOUT_A_CLIENT,
        COMMENT
    }
}
