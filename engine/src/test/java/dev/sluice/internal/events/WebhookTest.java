package dev.sluice.internal.events;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Upstream;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WebhookTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"120 | 120", "Fri, 15 Jan 2027 12:01:00 GMT | 60", "soon | 0", "-5 | 0", "99999999999999999999 | 0"
            })
    void retryAfterIsReadAsSecondsOrAsADate(String header, long seconds) {
        try (Upstream server = new Upstream();
                Webhook webhook = new Webhook(
                        server.url(),
                        "whsec_" + "a".repeat(32),
                        InstantSource.fixed(Instant.parse("2027-01-15T12:00:00Z")))) {
            server.answer((request, response) ->
                    response.status(503).header("Retry-After", header).send());

            assertThat(webhook.post("id", "{}").block())
                    .isEqualTo(new Receiver.Answer(503, "status 503", Duration.ofSeconds(seconds)));
        }
    }
}
