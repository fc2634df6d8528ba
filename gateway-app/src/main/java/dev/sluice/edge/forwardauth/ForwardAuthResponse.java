package dev.sluice.edge.forwardauth;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.identity.BodyBuffer;
import dev.sluice.internal.proxy.Dialect;
import java.util.HexFormat;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Mono;

/** Puts a refusal as its proxy needs it. Filters and the access log still see the true status. */
final class ForwardAuthResponse extends ServerHttpResponseDecorator {

    private static final Pattern NOT_PRINTABLE = Pattern.compile("[^ -~]");

    private final Dialect dialect;
    private HttpStatusCode status = HttpStatus.OK;

    ForwardAuthResponse(ServerHttpResponse response, Dialect dialect) {
        super(response);
        this.dialect = dialect;
    }

    @Override
    public HttpStatusCode getStatusCode() {
        return status;
    }

    @Override
    public boolean setStatusCode(@Nullable HttpStatusCode next) {
        status = requireNonNullElse(next, HttpStatus.OK);
        if (!status.isError()) {
            return super.setStatusCode(status);
        }
        getHeaders().set("X-Sluice-Status", Integer.toString(status.value()));
        return super.setStatusCode(HttpStatusCode.valueOf(dialect.statusFor(status.value())));
    }

    /** NGINX reads no body, and drops a connection that has one. So it gets the refusal's JSON in a header. */
    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        return dialect != Dialect.NGINX
                ? super.writeWith(body)
                : DataBufferUtils.join(body).flatMap(json -> {
                    getHeaders().set("X-Sluice-Problem", inAscii(new String(BodyBuffer.drain(json), UTF_8).strip()));
                    getHeaders().setContentLength(0);
                    return setComplete();
                });
    }

    private static String inAscii(String json) {
        return NOT_PRINTABLE
                .matcher(json)
                .replaceAll(other ->
                        "\\\\u" + HexFormat.of().toHexDigits(other.group().charAt(0)));
    }
}
