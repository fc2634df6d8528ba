package dev.sluice.cli;

import java.util.Map;

/** What a command finds around it. The top command provides it. */
public interface CliEnvironment {
    Map<String, String> environment();
}
