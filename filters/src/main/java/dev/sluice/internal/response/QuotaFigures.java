package dev.sluice.internal.response;

import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.policy.Placeholder;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * What a response tells of one quota.
 *
 * @param limit null if it is not known
 * @param resetMicros null if there is no time to tell
 */
record QuotaFigures(
        String name,
        @Nullable Long limit,
        long remaining,
        @Nullable Long resetMicros,
        long now) {

    static QuotaFigures of(LimitStatus status) {
        return new QuotaFigures(
                status.limit().name(),
                status.charge().quota().capacity(),
                status.reading().remaining(),
                Waits.hasATime(status) ? Waits.toldMicros(status) : null,
                status.time());
    }

    static QuotaFigures of(UpstreamQuota theirs, long now) {
        Long reset = theirs.reset();
        return new QuotaFigures(
                "upstream",
                theirs.limit(),
                theirs.remaining(),
                reset == null ? null : TimeUnit.SECONDS.toMicros(Math.min(reset, Integer.MAX_VALUE)),
                now);
    }

    @Nullable
    Object get(Placeholder figure) {
        return switch (figure) {
            case LIMIT_NAME -> name;
            case LIMIT -> limit;
            case REMAINING -> remaining;
            case USED -> limit == null ? null : Math.max(0, limit - remaining);
            case RESET_AT -> resetMicros == null ? null : Waits.seconds(now + resetMicros);
            case RESET_IN -> resetMicros == null ? null : Waits.seconds(resetMicros);
            default -> null;
        };
    }

    /** Sets each figure's header, or removes it if there is no such figure. */
    void write(Map<Placeholder, String> names, HttpHeaders headers) {
        names.forEach((figure, name) -> {
            Object value = get(figure);
            if (value == null) {
                headers.remove(name);
            } else {
                headers.set(name, value.toString());
            }
        });
    }
}
