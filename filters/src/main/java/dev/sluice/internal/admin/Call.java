package dev.sluice.internal.admin;

import org.springframework.web.server.ServerWebExchange;

/**
 * A request that has shown a token.
 *
 * @param operator as they named themselves
 */
record Call(Arguments arguments, AdminToken token, String operator, String peer, ServerWebExchange exchange) {}
