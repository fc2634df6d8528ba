package dev.sluice.cli;

import java.util.Map;

/** What a command finds around it. The top command provides it. */
public interface Surroundings {
    Map<String, String> environment();
}
