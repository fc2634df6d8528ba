package dev.sluice.internal.response;

import static dev.sluice.testing.Charges.charge;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Reading;
import dev.sluice.testing.DrivenStore;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.http.HttpHeaders;

class ResponsesTest {

    private static final long SECOND = 1_000_000;
    private static final long UNIX = DrivenStore.START / SECOND;

    private final QuotaHeaders headers = new QuotaHeaders(null);

    @Test
    void onSuccessTheLimitWithTheFewestRequestsLeftBinds() {
        assertThat(valuesOf(List.of(
                        status("200/s burst=400 name=edge", 399, 5000, 0),
                        status("100/h name=hourly", 42, 2088 * SECOND, 0))))
                .isEqualTo(Map.of(
                        "RateLimit-Limit", "100",
                        "RateLimit-Remaining", "42",
                        "RateLimit-Reset", "2088",
                        "X-RateLimit-Limit", "100",
                        "X-RateLimit-Remaining", "42",
                        "X-RateLimit-Reset", "" + (UNIX + 2088),
                        "RateLimit-Policy", "\"edge\";q=200;w=1, \"hourly\";q=100;w=3600",
                        "RateLimit", "\"edge\";r=399;t=1, \"hourly\";r=42;t=2088"));
    }

    @Test
    void onARefusalTheLongestWaitBinds() {
        List<LimitStatus> statuses = List.of(
                status("1/s name=short", 0, SECOND, SECOND),
                status("5/15m burst=10 name=long", 0, 1800 * SECOND, 180 * SECOND),
                status("9/d name=fine", 1, 9999 * SECOND, 0));

        assertThat(valuesOf(statuses)).containsEntry("RateLimit-Limit", "10").containsEntry("RateLimit-Reset", "180");
        String detail =
                "The limit \"long\" allows 5 requests per 15 minutes, up to 10 at once. Try again in 180 seconds.";
        Refusal refusal = Refusal.of(new Decision.Refused(statuses), Instant.EPOCH);
        assertThat(refusal.headers()).isEqualTo(Map.of("Retry-After", "180", "x-should-retry", "false"));
        assertThat(refusal.body())
                .containsOnly(
                        entry("type", "https://iana.org/assignments/http-problem-types#quota-exceeded"),
                        entry("title", "Too Many Requests"),
                        entry("status", 429),
                        entry("detail", detail),
                        entry("message", detail),
                        entry("error", new Refusal.SdkError("rate_limit_exceeded", detail, "rate_limit_exceeded")),
                        entry("violated-policies", List.of("short", "long")),
                        entry("retry-after", 180L));
    }

    @ParameterizedTest
    @CsvSource({"5/m, 60, ", "5/h, 61, false", "0/s, 1, false"})
    void anSdkIsToldNotToRetryWhereTheWaitIsLongOrCannotHelp(String limit, long seconds, String told) {
        Refusal refusal =
                Refusal.of(new Decision.Refused(List.of(status(limit, 0, seconds * SECOND, seconds * SECOND))));

        assertThat(refusal.headers().get("x-should-retry")).isEqualTo(told);
    }

    @Test
    void theOpenAiFamilyCanBeAskedForWithoutALimitAboutModels() {
        assertThat(valuesOf(new QuotaHeaders(Set.of(HeaderFamily.OPENAI)), List.of(status("5/s", 4, SECOND / 5, 0))))
                .isEqualTo(Map.of(
                        "x-ratelimit-limit-requests",
                        "5",
                        "x-ratelimit-remaining-requests",
                        "4",
                        "x-ratelimit-reset-requests",
                        "200ms"));
    }

    @ParameterizedTest
    @CsvSource({"1900000, 2, 2", "200000, 1, 1", "1, 1, 1", "2000000, 2, 2", "2592000000000, 2000000, 2592000"})
    void retryAfterIsRoundedUpAndFitsEveryClient(long waitMicros, String told, long inBody) {
        List<LimitStatus> statuses = List.of(status("1/30d", 0, waitMicros, waitMicros));
        Refusal refusal = Refusal.of(new Decision.Refused(statuses), Instant.EPOCH);

        assertThat(refusal.headers()).containsEntry("Retry-After", told);
        assertThat(valuesOf(statuses)).containsEntry("RateLimit-Reset", told);
        assertThat(refusal.body()).containsEntry("retry-after", inBody);
    }

    @Test
    void aMonthsWindowIsThatMonthsLength() {
        assertThat(valuesOf(List.of(status("5/month name=m", 1, SECOND, 0))))
                .containsEntry("RateLimit-Policy", "\"m\";q=5;w=2678400");
    }

    @Test
    void theStructuredHeaderSaysWhenMoreComesAndThePlainOneWhenAllIsBack() {
        LimitStatus usedUp = new LimitStatus(
                charge("3/30s name=a", "a"), new Reading(0, 30 * SECOND, 10 * SECOND, 0, 0), DrivenStore.START);

        assertThat(valuesOf(List.of(usedUp)))
                .containsEntry("RateLimit", "\"a\";r=0;t=10")
                .containsEntry("RateLimit-Reset", "30");
    }

    @ParameterizedTest
    @CsvSource({
        "10/100ms, q=100;w=1",
        "1/1500ms, q=2;w=3",
        "7/300ms, q=70;w=3",
        "1000000000000/1ms, q=999999999999999;w=1"
    })
    void aPeriodThatIsNoWholeSecondIsPublishedAtItsTrueRate(String rate, String policy) {
        assertThat(valuesOf(List.of(status(rate + " name=a", 1, SECOND, 0))))
                .containsEntry("RateLimit-Policy", "\"a\";" + policy);
    }

    @Test
    void onlyTheChosenFamiliesAreSent() {
        assertThat(valuesOf(new QuotaHeaders(Set.of(HeaderFamily.STRUCTURED)), List.of(status("5/s", 1, SECOND, 0))))
                .containsOnlyKeys("RateLimit", "RateLimit-Policy");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        X-RateLimit-Remaining: 0                                                  |     | 0  |    | "upstream";r=0
        X-RateLimit-Limit: 9 ~ X-RateLimit-Remaining: 2 ~ X-RateLimit-Reset: UNIX | 9   | 2  | 30 | "upstream";r=2;t=30
        RateLimit-Limit: 9, 9;w=60 ~ RateLimit-Remaining: 2 ~ RateLimit-Reset: 30 | 9   | 2  | 30 | "upstream";r=2;t=30
        RateLimit: limit=9, remaining=2, reset=30 ~ RateLimit-Policy: 9;w=60      | 9   | 2  | 30 | "upstream";r=2;t=30
        RateLimit: "a";r=7, "b";r=2;t=30 ~ RateLimit-Policy: "b";q=9;w=60         | 9   | 2  | 30 | "a";r=7, "b";r=2;t=30
        X-RateLimit-Limit: 900 ~ X-RateLimit-Remaining: 899                       | 100 | 42 | 5  | "upstream";r=899
        """)
    void theTighterOfOursAndTheUpstreamsStandsInEveryFamily(
            String sent, String limit, String remaining, String reset, String items) {
        Map<String, String> values = valuesOf(
                headers,
                List.of(status("100/h name=ours", 42, 5 * SECOND, 0)),
                sent.replace("UNIX", "" + (UNIX + 30)).split(" ~ ", -1));

        assertThat(values.get("X-RateLimit-Limit")).isEqualTo(limit);
        assertThat(values.get("RateLimit-Reset")).isEqualTo(reset);
        assertThat(values.get("X-RateLimit-Reset"))
                .isEqualTo(reset == null ? null : "" + (UNIX + Long.parseLong(reset)));
        assertThat(values)
                .containsEntry("RateLimit-Remaining", remaining)
                .containsEntry("X-RateLimit-Remaining", remaining)
                .containsEntry("RateLimit", "\"ours\";r=42;t=5, " + items);
    }

    @ParameterizedTest
    @ValueSource(strings = {"X-RateLimit-Remaining: -1", "RateLimit-Remaining: many", "RateLimit: \"open;r"})
    void whatCannotBeReadOfAnUpstreamsQuotaIsReplaced(String sent) {
        List<LimitStatus> ours = List.of(status("100/h", 42, SECOND, 0));

        assertThat(valuesOf(headers, ours, sent)).isEqualTo(valuesOf(ours));
    }

    @Test
    void anUpstreamsQuotaOfAnotherUnitIsListedButDoesNotBind() {
        assertThat(valuesOf(
                        headers,
                        List.of(status("100/h name=ours", 42, SECOND, 0)),
                        "RateLimit: \"slots\";r=1",
                        "RateLimit-Policy: \"slots\";q=2;qu=\"concurrent-requests\""))
                .containsEntry("RateLimit-Remaining", "42")
                .containsEntry("RateLimit", "\"ours\";r=42;t=1, \"slots\";r=1")
                .containsEntry("RateLimit-Policy", "\"ours\";q=100;w=3600, \"slots\";q=2;qu=\"concurrent-requests\"");
    }

    private Map<String, String> valuesOf(List<LimitStatus> statuses) {
        return valuesOf(headers, statuses);
    }

    private static Map<String, String> valuesOf(QuotaHeaders writer, List<LimitStatus> statuses, String... upstreams) {
        HttpHeaders response = new HttpHeaders();
        Stream.of(upstreams).map(line -> line.split(": ", 2)).forEach(line -> response.add(line[0], line[1]));
        writer.write(statuses, null, response);
        return Map.copyOf(response.toSingleValueMap());
    }

    private static LimitStatus status(String limit, long remaining, long reset, long wait) {
        return new LimitStatus(charge(limit, "a"), new Reading(remaining, reset, reset, wait, 0), DrivenStore.START);
    }
}
