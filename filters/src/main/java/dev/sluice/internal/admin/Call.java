package dev.sluice.internal.admin;

import org.springframework.web.server.ServerWebExchange;

/**
 * A request that has shown the token.
 *
 * @param operator as they named themselves
 */
record Call(Arguments arguments, String operator, String peer, ServerWebExchange exchange) {}
