package dev.sluice.internal.identity;

/** Who is calling cannot be found out right now, through no fault of the caller's. */
public final class UnidentifiedException extends RuntimeException {

    UnidentifiedException() {
        super(null, null, false, false);
    }
}
