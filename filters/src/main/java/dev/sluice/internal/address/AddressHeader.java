package dev.sluice.internal.address;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.request.Addresses;
import inet.ipaddr.IPAddress;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** The header in which proxies name the client, and the hops after it. */
public final class AddressHeader {

    public static final String FORWARDED_FOR = "X-Forwarded-For";

    /** One parameter of RFC 7239, directly after the one before. */
    private static final Pattern PARAMETER =
            Pattern.compile("\\G\\s*+([\\w-]++)=(?:\"([^\"\\\\]*+)\"|([^;\"]*+))\\s*+(?:;|$)");

    private final String name;
    private final UnaryOperator<String> addressIn;

    public AddressHeader(String name) {
        this.name = name;
        this.addressIn = switch (name.toLowerCase(Locale.ROOT)) {
            case "forwarded" -> AddressHeader::forParameter;
            // It always ends in a port, and has no brackets to set that off from an IPv6 address.
            case "cloudfront-viewer-address" -> entry -> entry.substring(0, Math.max(0, entry.lastIndexOf(':')));
            default -> UnaryOperator.identity();
        };
    }

    public String name() {
        return name;
    }

    /**
     * Its entries, from the client's end. Every comma ends one, so that no quote of a client's can swallow a proxy's
     * entry.
     */
    String[] entries(List<String> lines) {
        return StringUtils.tokenizeToStringArray(String.join(",", lines), ",");
    }

    /** The address in an entry; null if it names none. */
    @Nullable
    IPAddress addressOf(String entry) {
        return Addresses.hop(addressIn.apply(entry));
    }

    /** An entry's {@code for} parameter; empty unless the whole entry is well formed. */
    private static String forParameter(String entry) {
        String value = "";
        int end = 0;
        for (Matcher parameter = PARAMETER.matcher(entry); parameter.find(); end = parameter.end()) {
            if (parameter.group(1).equalsIgnoreCase("for")) {
                value = requireNonNullElse(parameter.group(2), parameter.group(3))
                        .strip();
            }
        }
        return end == entry.length() ? value : "";
    }
}
