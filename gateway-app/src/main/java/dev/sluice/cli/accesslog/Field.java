package dev.sluice.cli.accesslog;

import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What a log can tell of a request. Each has a name for {@code --field}, and the variables of NGINX that hold it, best first. */
enum Field {
    /** The peer of the connection. */
    CLIENT("remote_addr"),

    /** What the peer says of the hops before it. */
    FORWARDED_FOR("http_x_forwarded_for", "http_x_real_ip", "http_cf_connecting_ip", "http_true_client_ip"),

    /** The same with the peer added. */
    HOPS("proxy_add_x_forwarded_for"),

    /** When the request ended. */
    TIME("msec", "time_iso8601", "time_local"),
    START_TIME("start_time"),

    /** The method, the path and the protocol. */
    REQUEST("request"),
    METHOD("request_method"),

    /** With any query. */
    PATH("request_uri"),
    BARE_PATH("uri"),
    QUERY("args", "query_string"),
    STATUS("status"),
    USER_AGENT("http_user_agent"),
    REQUEST_BYTES("content_length", "http_content_length"),
    DURATION_S("request_time", "processing_times"),
    DURATION_MS("request_time_ms"),
    DURATION_US("request_time_us"),
    DURATION_NS("request_time_ns");

    @SuppressWarnings("ImmutableEnumChecker")
    private final List<String> variables;

    Field(String... variables) {
        this.variables = List.of(variables);
    }

    List<String> variables() {
        return variables;
    }

    /** Whether a text looks like a value of this field, and not like another one that has the same name. */
    boolean mayBe(String text) {
        return switch (this) {
            case CLIENT -> text.contains(".") || text.contains(":");
            case TIME, START_TIME -> Times.of(text) != Times.NONE;
            case METHOD -> !text.isEmpty() && text.chars().allMatch(Character::isUpperCase);
            case PATH, BARE_PATH -> text.contains("/");
            default -> true;
        };
    }

    /** What these fields lack to describe a request, in words; null if they are enough. */
    static @Nullable String lacking(Predicate<Field> has) {
        if (!has.test(CLIENT) && !has.test(HOPS) && !has.test(FORWARDED_FOR)) {
            return "client";
        }
        if (!has.test(TIME) && !has.test(START_TIME)) {
            return "time";
        }
        return has.test(REQUEST) || (has.test(METHOD) && (has.test(PATH) || has.test(BARE_PATH))) ? null : "request";
    }

    /** Those that tell the same in another way, and itself. */
    Set<Field> alternatives() {
        return switch (this) {
            case CLIENT, HOPS -> EnumSet.of(CLIENT, HOPS);
            case TIME, START_TIME -> EnumSet.of(TIME, START_TIME);
            case PATH, BARE_PATH -> EnumSet.of(PATH, BARE_PATH);
            case DURATION_S, DURATION_MS, DURATION_US, DURATION_NS -> EnumSet.range(DURATION_S, DURATION_NS);
            default -> EnumSet.of(this);
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
