package dev.sluice.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.cli.CommandFailure;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SavedUsageTest {
    private static final String HEADER = "tenant,plan,limit,key,period,used,capacity\n";
    private static final String ROW =
            "{'tenant':'acme','plan':'pro','limit':'calls','period':'2027-01','counter':'c','used':%d,'since':'2027-01-0%dT00:00:00Z','as_of':'2027-01-%dT00:00:00Z'}";

    @Test
    void ofEachUnbrokenCountTheLargestTotalIsKept() throws IOException {
        String events = event(ROW.formatted(9, 1, 12)) + "\n{'type':'quota.warning'}\n["
                + event(ROW.formatted(5, 1, 11)) + "," + event(ROW.formatted(2, 2, 13)) + "]";

        assertThat(read(events.replace('\'', '"').getBytes(UTF_8)))
                .map(found -> found.row().used() + " " + found.place())
                .containsExactly("9 file:1", "2 file:3");
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void aCsvIsReadAsSpreadsheetsAndShellsSaveIt(String charset) throws IOException {
        String text = "\uFEFF" + HEADER.toUpperCase(Locale.ROOT)
                + "\n\"'=äcme\", pro ,calls,,2027-01,0.25,\n,,,,,,\n,anonymous,edge,,,3,5\nidle,pro,calls,,2027-01,0,5";

        assertThat(read(text.replace("\n", "\r\n").getBytes(charset)))
                .map(found -> found.row().tenant() + " " + found.row().plan() + " "
                        + found.row().used() + " " + found.place())
                .containsExactly("=äcme pro 0.25 file:3");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ``                                                   | file:1: the file is empty
            a;b~c;d                                              | file:1: expected an export
            HEADER a,pro,calls,,2027-01,1,5~a,pro,calls,,Jan-27,1,5 | file:3: period: expected a month
            HEADER a,pro,calls,,2027-01,"1,5",5                  | file:2: used: expected a number
            HEADER a,pro,calls,,2027-01,-1,5                     | file:2: expected amounts of zero or more
            HEADER a,pro,calls,,2027-01,1,5~a,pro,calls,,2027-01,1 | file:3:
            HEADER a,pro,calls,,2027-01,,5                       | file:2: used is missing
            HEADER a,,calls,,2027-01,1,5                         | file:2: plan is missing
            tenant,plan,limit,period,day,used~a,b,c,2027-01,2027-01-01,1 | file:2: days cannot be restored
            {"type":"a"}~~{"type":"usage.reported","data":{"usage":[{"te | file:3: Unexpected end
            ~{"type":"usage.reported","data":{"usage":[{}]}}     | file:2: tenant is missing
            [1]                                                  | file:1: expected an export
            """)
    void aBadLineIsNamed(String text, String message) {
        assertThatThrownBy(() ->
                        read(text.replace("HEADER ", HEADER).replace('~', '\n').getBytes(UTF_8)))
                .isInstanceOf(CommandFailure.class)
                .hasMessageStartingWith(message);
    }

    private static String event(String row) {
        return "{'type':'usage.reported','data':{'usage':[" + row + "]}}";
    }

    private static List<SavedUsage.Found> read(byte[] file) throws IOException {
        SavedUsage saved = new SavedUsage();
        saved.read("file", new ByteArrayInputStream(file), isAfterALoss -> Instant.EPOCH);
        return saved.rows();
    }
}
