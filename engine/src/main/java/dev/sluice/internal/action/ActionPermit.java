package dev.sluice.internal.action;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonInclude;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Marker;
import dev.sluice.request.Caller;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.json.JsonMapper;

/**
 * What an action was charged. Its worker keeps it as text, so an action that is never settled takes no room in the store.
 *
 * @param id the same for an action and its repeats
 * @param time when it was acquired, on the store's clock
 * @param arguments those that describe the action, from which its request is made again
 * @param claim null unless the action has an id
 */
public record ActionPermit(
        String id,
        long time,
        Caller caller,
        Map<String, List<String>> arguments,
        List<Item> items,
        @Nullable Claim claim) {
    private static final int CHECKSUM_LENGTH = 8;
    private static final ObjectMapper JSON = JsonMapper.builder()
            .changeDefaultPropertyInclusion(usual -> usual.withValueInclusion(JsonInclude.Include.NON_NULL))
            .build();

    /** A charge under the limit with this id. */
    @JsonFormat(shape = JsonFormat.Shape.ARRAY)
    public record Item(String limit, long cost, long chargedAt, boolean isSlot) {
        static Item of(Charge charge, long chargedAt) {
            return new Item(
                    charge.limit().id(),
                    charge.cost(),
                    chargedAt,
                    charge.quota().isInFlight());
        }
    }

    /** An action's name and id, and the amount of their marker. */
    @JsonFormat(shape = JsonFormat.Shape.ARRAY)
    public record Claim(String action, String id, long fingerprint) {
        Charge chargeFor(Caller caller) {
            return Marker.id(caller.tenant(), List.of(action, id), fingerprint);
        }
    }

    /** The reverse of {@link #toText}. It throws an {@link IllegalArgumentException} for a text that is cut or garbled. */
    public static ActionPermit of(String text) {
        String content = text.substring(Math.min(CHECKSUM_LENGTH, text.length()));
        try {
            if (text.equals(withItsChecksum(content))) {
                return JSON.readValue(Base64.getUrlDecoder().decode(content), ActionPermit.class);
            }
        } catch (JacksonException ofAnotherFormat) {
            // It is as useless as a garbled one.
        }
        throw new IllegalArgumentException("expected the whole permit, as acquire gave it");
    }

    /** Text that needs no escaping in a form or a URL. */
    public String toText() {
        return withItsChecksum(Base64.getUrlEncoder().withoutPadding().encodeToString(JSON.writeValueAsBytes(this)));
    }

    public boolean holdsSlots() {
        return items.stream().anyMatch(Item::isSlot);
    }

    private static String withItsChecksum(String content) {
        return HexFormat.of().toHexDigits(checksumOf(content)) + content;
    }

    static int checksumOf(String text) {
        CRC32C checksum = new CRC32C();
        checksum.update(text.getBytes(UTF_8));
        return (int) checksum.getValue();
    }
}
