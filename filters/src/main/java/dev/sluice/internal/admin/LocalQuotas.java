package dev.sluice.internal.admin;

import dev.sluice.client.Grant;
import dev.sluice.client.QuotaException;
import dev.sluice.client.Quotas;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.upstream.RequestIds;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Mono;
import reactor.netty.http.HttpResources;

/** A host app's own way to spend quota. Each call runs on one of Reactor Netty's event loops. */
public final class LocalQuotas extends Quotas {
    private static final String ADDRESS = "127.0.0.1";

    private final ActionCommands commands;

    public LocalQuotas(ActionCommands commands) {
        this.commands = commands;
    }

    @Override
    protected Mono<Grant> send(String command, Map<String, List<String>> arguments) {
        return Mono.defer(() -> {
                    RequestLoop loop =
                            RequestLoop.of(HttpResources.get().onServer(true).next());
                    return loop.call(() -> commands.run(
                            command,
                            new Arguments(arguments),
                            new ActionCommands.Worker(ADDRESS, RequestIds.random(), loop)));
                })
                .onErrorMap(ActionCommands.Refused.class, refused -> {
                    String wait = refused.refusal.headers().get(HttpHeaders.RETRY_AFTER);
                    return new QuotaException(
                            refused.refusal.status().value(),
                            refused.refusal.message(),
                            wait == null ? null : Duration.ofSeconds(Long.parseLong(wait)));
                });
    }
}
