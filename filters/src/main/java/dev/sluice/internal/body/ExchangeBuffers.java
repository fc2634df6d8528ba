package dev.sluice.internal.body;

import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import org.springframework.web.server.ServerWebExchange;

/** Reserves room for a request's buffers in the share of its tenant or, if it has none, of its address. */
public record ExchangeBuffers(BufferBudget budget, ClientAddresses addresses) {

    private static final String TENANT = ExchangeBuffers.class.getName();

    private static final String LISTENER = TENANT + ".listener";

    /** Makes the caller's tenant the request's owner. It throws what the listener does. */
    public static void belongTo(Caller caller, ServerWebExchange exchange) {
        if (caller.tenant() != null) {
            exchange.getAttributes().put(TENANT, caller.tenant());
            Runnable listener = exchange.getAttribute(LISTENER);
            if (listener != null) {
                listener.run();
            }
        }
    }

    /** Sets what runs when a request's tenant becomes known. It may throw an {@link UncountableRequestException}. */
    public static void onNewOwner(ServerWebExchange exchange, Runnable listener) {
        exchange.getAttributes().put(LISTENER, listener);
    }

    public BufferBudget.Reservation reservation(ServerWebExchange exchange) {
        return budget.reservation(() -> ownerOf(exchange));
    }

    public String ownerOf(ServerWebExchange exchange) {
        String tenant = exchange.getAttribute(TENANT);
        return tenant != null
                ? "tenant " + tenant
                : addresses.of(exchange).client().network();
    }

    /** Why a request is turned away whose reservation could not grow. */
    public static UncountableRequestException overBudget(BufferBudget.Reservation reservation) {
        return reservation.ownerHoldsMore()
                ? new UncountableRequestException(429, "Too much of this caller's data is waiting in the gateway.")
                : new UncountableRequestException(503, "The gateway has no room for this request right now.");
    }
}
