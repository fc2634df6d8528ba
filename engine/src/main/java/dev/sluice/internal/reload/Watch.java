package dev.sluice.internal.reload;

import dev.sluice.internal.policy.load.Listing;

/** A source of policy files that change. */
public interface Watch extends AutoCloseable {
    /** Blocks until the files may have changed. A source that fails says so in the listing. */
    Listing next() throws InterruptedException;

    @Override
    void close();
}
