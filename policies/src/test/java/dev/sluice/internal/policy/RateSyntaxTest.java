package dev.sluice.internal.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RateSyntaxTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        10/s                    | 10 requests per second
        1/10s                   | 1 request per 10 seconds
        100/m                   | 100 requests per minute
        100 / Min               | 100 requests per minute
        5/15m                   | 5 requests per 15 minutes
        5 per 15 MINUTES        | 5 requests per 15 minutes
        1000/hour               | 1000 requests per hour
        1000/H                  | 1000 requests per hour
        100 per minute          | 100 requests per minute
        100 requests per minute | 100 requests per minute
        10r/s                   | 10 requests per second
        10 req/sec              | 10 requests per second
        50/7d                   | 50 requests per 7 days
        50/week                 | 50 requests per 7 days
        2/500ms                 | 2 requests per 500 milliseconds
        010/s                   | 10 requests per second
        500MB/h                 | 524288000 requests per hour
        2 kib / s               | 2048 requests per second
        0/s                     | 0 requests per second
        1_000_000/month         | 1000000 requests per month
        1,000,000/Month         | 1000000 requests per month
        1.000.000/mo            | 1000000 requests per month
        10 000/d                | 10000 requests per day
        10'000/d                | 10000 requests per day
        """)
    void readsARate(String written, String meaning) {
        assertThat(RateSyntax.rate(written).inWords("request")).isEqualTo(meaning);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        1.000/h                | 1.000 is ambiguous
        1,000/h                | write 1000
        5/M                    | minute or month
        5/15M                  | minute or month
        0.5/s                  | 1/2s
        5/1.5h                 | whole units
        100                    | count per period
        /s                     | count per period
        -1/s                   | whole number
        10k/h                  | in digits
        1e3/h                  | in digits
        100000000000001/s      | at most
        5/0s                   | from 1ms to 366d
        5/367d                 | from 1ms to 366d
        5/999999999999w        | from 1ms to 366d
        5/3months              | 90d
        5/minuts               | did you mean "minute"
        5/year                 | expected ms, s, m, h, d, w, month or lifetime
        """)
    void saysWhyItCannot(String written, String reason) {
        assertThatThrownBy(() -> RateSyntax.rate(written))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(reason);
    }
}
