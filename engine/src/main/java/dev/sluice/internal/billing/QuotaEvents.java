package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNullElse;

import io.micrometer.core.instrument.MeterRegistry;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends each event to the log, a metric and any webhook. */
public record QuotaEvents(MeterRegistry meters, @Nullable Webhooks webhooks) implements Consumer<QuotaEvent> {

    private static final Logger log = LoggerFactory.getLogger("dev.sluice.events");

    @Override
    public void accept(QuotaEvent event) {
        String json = event.toJson();
        log.info("{}", json);
        meters.counter(
                        "sluice.events",
                        "type",
                        event.type(),
                        "limit",
                        event.data().limit(),
                        "plan",
                        requireNonNullElse(event.data().plan(), ""))
                .increment();
        if (webhooks != null) {
            webhooks.send(event.id(), json);
        }
    }
}
