package dev.sluice.edge.downstream;

import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.response.HttpDate;
import dev.sluice.internal.response.JsonResponse;
import dev.sluice.internal.response.Refusal;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import java.util.Map;
import org.springframework.http.HttpStatus;

/** Makes the responses that are written straight to a connection, past Spring and the filters. Each ends its connection. */
final class RawResponses {
    private RawResponses() {}

    static FullHttpResponse of(Refusal refusal, ResponseFormat format) {
        byte[] json = JsonResponse.bytesOf(refusal.body(format, null));
        FullHttpResponse response = new DefaultFullHttpResponse(
                HttpVersion.HTTP_1_1,
                HttpResponseStatus.valueOf(refusal.status().value()),
                Unpooled.wrappedBuffer(json));
        refusal.headers().forEach(response.headers()::set);
        response.headers()
                .set(HttpHeaderNames.CONTENT_TYPE, Refusal.contentTypeOf(format).toString())
                .setInt(HttpHeaderNames.CONTENT_LENGTH, json.length)
                .set(HttpHeaderNames.DATE, HttpDate.now())
                .set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
        return response;
    }

    /** Adds the reason to the bare status with which Reactor Netty answers a request that it cannot decode. */
    static FullHttpResponse explained(FullHttpResponse bare, ResponseFormat format, EdgeContext edge) {
        HttpStatus status = HttpStatus.valueOf(bare.status().code());
        bare.release();
        String detail = switch (status) {
            case URI_TOO_LONG ->
                "The request's first line, with its URL, is longer than " + edge.maxLineLength() + " bytes.";
            case REQUEST_HEADER_FIELDS_TOO_LARGE ->
                "The request's header fields are larger than " + edge.maxHeaderSize() + " bytes.";
            default -> "The request is not valid HTTP.";
        };
        edge.log().warn("A request was refused: " + detail);
        return of(Refusal.plain(status, Map.of(), detail), format);
    }
}
