package dev.sluice.request;

import java.util.List;

/** A request as limits see it. Each list holds every value that was sent under that name. */
public interface Request {

    String method();

    RequestPath path();

    ClientAddress address();

    List<String> headers(String name);

    List<String> queryParameters(String name);

    List<String> cookies(String name);

    /**
     * The field's one value, in the form in which it is counted.
     *
     * @throws UncountableRequestException if there is no such value
     */
    String bodyField(String name);

    /** The size of the body; negative if it is not known yet. */
    long contentLength();
}
