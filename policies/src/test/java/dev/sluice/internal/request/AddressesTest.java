package dev.sluice.internal.request;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AddressesTest {

    @ParameterizedTest
    @CsvSource({
        "203.0.113.7, 203.0.113.7",
        "203.0.113.7:50001, 203.0.113.7",
        "::ffff:203.0.113.7, 203.0.113.7",
        "[::ffff:cb00:7107]:443, 203.0.113.7",
        "2001:DB8:0:0::1, 2001:db8::1",
        "[2001:db8::1], 2001:db8::1",
        "[2001:db8::1]:443, 2001:db8::1",
        "fe80::1%eth0, fe80::1"
    })
    void readsAnAddressHoweverAProxyWritesIt(String written, String address) {
        assertThat(Addresses.hop(written).toCanonicalString()).isEqualTo(address);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "unknown",
                "localhost",
                "host.invalid",
                "*",
                "10.*.0.1",
                "10.1",
                "12345",
                "10.0.0.0/8",
                "10.0.0.1-9",
                "1.2.3.4.5",
                "[",
                "_hidden"
            })
    void anythingElseIsNoAddress(String written) {
        assertThat(Addresses.hop(written)).isNull();
    }

    @ParameterizedTest
    @CsvSource({
        "10.0.0.0/8, 10.255.0.1, true",
        "10.0.0.0/8, 11.0.0.0, false",
        "10.1.2.3/32, 10.1.2.3, true",
        "10.0.0.1, 10.0.0.1, true",
        "10.0.0.0, 10.0.0.1, false",
        "0.0.0.0/0, 2001:db8::1, false",
        "2001:db8::/32, 2001:db8:ffff::1, true",
        "::ffff:10.0.0.0/104, 10.1.2.3, true",
        "::ffff:10.0.0.0/104, 11.1.2.3, false"
    })
    void aRangeHoldsItsAddresses(String range, String address, boolean inside) {
        assertThat(new AddressRanges(List.of(Addresses.range(range))).contains(Addresses.hop(address)))
                .isEqualTo(inside);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "*", "/8", "10/8", "10.*", "10.0.0.0/33", "100.0.113.7/2", "localhost", "10\\..*"})
    void shorthandsAreNoRange(String written) {
        assertThatThrownBy(() -> Addresses.range(written)).hasMessageContaining("CIDR");
    }
}
