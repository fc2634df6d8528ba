package dev.sluice.cli;

import picocli.CommandLine.ExitCode;

/** Ends a command with a message and no stack trace. */
public final class CommandFailure extends RuntimeException {
    private final int exitCode;

    private CommandFailure(String message, int exitCode) {
        super(message, null, false, false);
        this.exitCode = exitCode;
    }

    public static CommandFailure failed(String message) {
        return new CommandFailure(message, ExitCode.SOFTWARE);
    }

    public static CommandFailure wrongUsage(String message) {
        return new CommandFailure(message, ExitCode.USAGE);
    }

    public int exitCode() {
        return exitCode;
    }
}
