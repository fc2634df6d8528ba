package dev.sluice.internal.response;

import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Quota;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.concurrent.TimeUnit;

/** Says in a sentence or two why a limit refuses, and what helps. */
final class RefusalDetail {

    private static final DateTimeFormatter DATE = DateTimeFormatter.ofPattern(
                    "'on' uuuu-MM-dd 'at' HH:mm 'UTC'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private RefusalDetail() {}

    static String of(LimitStatus binding) {
        Quota quota = binding.charge().quota();
        String allows = "The limit \"" + binding.limit().name() + "\" allows ";
        if (binding.needsCredit()) {
            return "More credit is needed. " + allows + binding.limit().inWords()
                    + (binding.charge().canEverFit() || quota.capacity() == 0
                            ? ", and too little of that is left for this request."
                            : ", which is too little for this request.");
        }
        if (quota.capacity() == 0) {
            return allows + "no requests. Waiting will not help.";
        }
        String again = "Try again " + when(binding);
        if (binding.isHeldBack()) {
            return "The limit \"" + binding.limit().name() + "\" is "
                    + (binding.limit().pauseOn().isEmpty()
                            ? "waited for by others"
                            : binding.limit().waits() ? "paused, or waited for by others" : "paused")
                    + ". " + again + ".";
        }
        if (quota.isInFlight() && binding.charge().canEverFit()) {
            return allows + binding.limit().inWords() + ". " + again
                    + ", though when a place comes free cannot be known.";
        }
        String rate = allows + binding.limit().inWords();
        if (quota.algorithm() == Algorithm.LEAKY_BUCKET && binding.charge().canEverFit()) {
            return rate + ", and its queue is full. " + again + ".";
        }
        rate += quota.capacity() == quota.count() ? ". " : ", up to " + quota.capacity() + " at once. ";
        rate += binding.waitsForReserves() ? "Requests that are still running have reserved what is left. " : "";
        return binding.charge().canEverFit()
                ? rate + again + "."
                : rate + "This request costs "
                        + binding.limit().cost().inWords(binding.charge().cost())
                        + ", which can never fit. Waiting will not help.";
    }

    /** A wait of more than a day is told as a date, rounded up to the minute. */
    private static String when(LimitStatus binding) {
        long seconds = Waits.seconds(binding.reading().waitMicros());
        if (seconds <= TimeUnit.DAYS.toSeconds(1)) {
            return "in " + seconds + (seconds == 1 ? " second" : " seconds");
        }
        long minutes = Division.up(binding.time() + binding.reading().waitMicros(), 60 * Waits.SECOND);
        return DATE.format(Instant.ofEpochSecond(60 * minutes));
    }
}
