package dev.sluice.internal.algorithm;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.ZoneId;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AlignmentTest {

    @ParameterizedTest
    @CsvSource({
        "Europe/Berlin, Europe/Berlin",
        "america/new york, America/New_York",
        "utc, Z",
        "Z, Z",
        "Etc/UTC, Z",
        "+05:30, +05:30",
        "UTC-8, -08:00",
        "GMT+0545, +05:45",
        "+15,",
        "PST,",
        "Mars/Base,"
    })
    void aZoneIsReadAsPeopleWriteIt(String text, ZoneId zone) {
        assertThat(Alignment.zoneOf(text)).isEqualTo(zone);
    }
}
