package dev.sluice.cli.accesslog;

import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import inet.ipaddr.IPAddress;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a log's clients as the gateway would count them. A host name counts as one address, and is never exempt. */
final class Clients {
    private static final Pattern HOST = Pattern.compile("(?=.*\\p{Alpha})\\w[\\w.-]{0,252}");
    private static final IPAddress NO_ADDRESS = Addresses.range("0.0.0.0");

    private final int ipv6Prefix;
    private final AddressRanges trusted;
    private final Memo<Optional<ClientAddress>> memo = new Memo<>(this::read);

    Clients(int ipv6Prefix, AddressRanges trusted) {
        this.ipv6Prefix = ipv6Prefix;
        this.trusted = trusted;
    }

    /** The client in one address, or in a list of hops that ends with the nearest. Null if that is no client. */
    @Nullable
    ClientAddress of(String hops) {
        return memo.get(hops).orElse(null);
    }

    boolean isAddress(String hops) {
        ClientAddress client = of(hops);
        return client != null && !isName(client);
    }

    static boolean isName(ClientAddress client) {
        return client.proxy() && client.ip().equals(NO_ADDRESS);
    }

    private Optional<ClientAddress> read(String hops) {
        String[] entries = hops.split(",", -1);
        ClientAddress client = null;
        for (int i = entries.length - 1; i >= 0 && (client == null || client.proxy()); i--) {
            String text = entries[i].strip();
            IPAddress ip = Addresses.hop(text);
            if (ip == null) {
                boolean isHost = client == null && HOST.matcher(text).matches();
                return Optional.ofNullable(
                        isHost ? new ClientAddress(NO_ADDRESS, text.toLowerCase(Locale.ROOT), true) : client);
            }
            // A parsed address keeps all of its parser's notes, and many are held at once.
            client = ClientAddress.of(Addresses.of(ip.toInetAddress()), ipv6Prefix, trusted.contains(ip));
        }
        return Optional.ofNullable(client);
    }
}
