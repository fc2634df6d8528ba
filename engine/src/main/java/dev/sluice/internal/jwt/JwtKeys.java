package dev.sluice.internal.jwt;

import java.util.List;
import reactor.core.publisher.Mono;

/** Where an issuer's public keys come from. */
interface JwtKeys {

    List<PublicJwtKey> current();

    /** Looks for newer keys than these, if there can be any, and completes when they are known. It never fails. */
    default Mono<Void> refresh(List<PublicJwtKey> tried) {
        return Mono.empty();
    }
}
