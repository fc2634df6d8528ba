package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;

/** Writes Bedrock's binary stream. */
public final class AwsMessages {

    private AwsMessages() {}

    public static byte[] event(String type, String json) {
        ByteArrayOutputStream headers = new ByteArrayOutputStream();
        Map.of(":event-type", type, ":content-type", "application/json", ":message-type", "event")
                .forEach((name, value) -> headers.writeBytes(
                        ((char) name.length() + name + "\7\0" + (char) value.length() + value).getBytes(UTF_8)));
        byte[] body = json.getBytes(UTF_8);
        ByteBuffer message = ByteBuffer.allocate(16 + headers.size() + body.length);
        message.putInt(message.capacity()).putInt(headers.size()).putInt(checksumOf(message));
        message.put(headers.toByteArray()).put(body).putInt(checksumOf(message));
        return message.array();
    }

    /** A model's own event, as InvokeModel wraps it. */
    public static byte[] chunk(String json) {
        return event(
                "chunk",
                "{\"bytes\":\"" + Base64.getEncoder().encodeToString(json.getBytes(UTF_8)) + "\",\"p\":\"abc\"}");
    }

    /** A stream of Converse, with one event for each word. */
    public static List<byte[]> converse(List<String> words, long input) {
        List<byte[]> events = new ArrayList<>(List.of(event("messageStart", ModelApi.json("{'role':'assistant'}"))));
        words.forEach(word -> events.add(
                event("contentBlockDelta", ModelApi.json("{'contentBlockIndex':0,'delta':{'text':'%s'}}", word))));
        events.add(event("messageStop", ModelApi.json("{'stopReason':'end_turn'}")));
        events.add(event(
                "metadata",
                ModelApi.json(
                        "{'usage':{'inputTokens':%s,'outputTokens':%s,'totalTokens':%s}}",
                        input, words.size(), input + words.size())));
        return events;
    }

    private static int checksumOf(ByteBuffer soFar) {
        CRC32 checksum = new CRC32();
        checksum.update(soFar.duplicate().flip());
        return (int) checksum.getValue();
    }
}
