package dev.sluice.bench;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.address.AddressHeader;
import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.address.RawRequest;
import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.body.Body;
import dev.sluice.internal.caller.Callers;
import dev.sluice.internal.caller.KeySources;
import dev.sluice.internal.caller.PrincipalResolver;
import dev.sluice.internal.gateway.ExchangeRequest;
import dev.sluice.internal.keys.Claims;
import dev.sluice.internal.limiter.LocalRateLimiter;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.response.QuotaHeaders;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.infra.Blackhole;
import org.springframework.mock.http.server.reactive.MockServerHttpRequest;
import org.springframework.mock.web.server.MockServerWebExchange;
import org.springframework.util.FileSystemUtils;
import org.springframework.web.server.ServerWebExchange;

/** The steps that every request takes, for one client behind a proxy with a key and three limits. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 4, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(1)
public class HotPath {

    private static final String PATH = Workload.ADMITTED_PATH.formatted(7);

    private final Policy policy = load();
    private final ClientAddresses addresses = new ClientAddresses(
            new AddressRanges(List.of(Addresses.range("127.0.0.1"))),
            new AddressHeader(AddressHeader.FORWARDED_FOR),
            64);
    private final Claims claims = new Claims("tenant", "plan", "team", null, Caller.ANONYMOUS_PLAN, unused -> {});
    private final Callers callers = new Callers(
            new KeySources(List.of("header:X-API-Key", "authorization:Bearer")),
            null,
            null,
            new PrincipalResolver(null, claims),
            claims,
            addresses,
            (caller, policy) -> {});
    private final QuotaHeaders headers = new QuotaHeaders(null);
    private final ServerWebExchange exchange =
            MockServerWebExchange.from(MockServerHttpRequest.get(PATH).header("X-API-Key", Workload.keyOf(7)));
    private final RawRequest raw =
            new RawRequest(InetAddress.getLoopbackAddress(), "http", PATH, name -> List.of("198.18.0.7"), null);
    private final ClientAddress address = addresses.of(raw).client();
    private final Caller caller =
            requireNonNull(callers.identify(exchange, policy, Instant.now()).block());
    private final List<LimitStatus> statuses = requireNonNull(
                    new LocalRateLimiter(new MemoryStore(10, TimeSource.system()::micros))
                            .acquire(charges(), Runnable::run)
                            .block())
            .statuses();

    @Benchmark
    public void identify(Blackhole results) {
        results.consume(addresses.of(raw));
        callers.identify(exchange, policy, Instant.now()).subscribe(results::consume);
    }

    @Benchmark
    public List<Charge> plan() {
        return charges();
    }

    @Benchmark
    public void writeHeaders() {
        // Those of the call before would be taken for an upstream's.
        exchange.getResponse().getHeaders().clear();
        headers.write(statuses, ResponseFormat.DEFAULT, exchange);
    }

    private List<Charge> charges() {
        Request request =
                new ExchangeRequest(exchange.getRequest(), new RequestPath(PATH), address, Body.UNREAD, null, Map.of());
        return new Admission(policy, Interventions.NONE, LimitChain.WHOLE_POLICY, Instant.now(), limit -> false)
                .plan(request, caller)
                .charges();
    }

    private static Policy load() {
        try {
            Path directory = Workload.USUAL.writeTo(Files.createTempDirectory("sluice-bench"), Contender.SHIPPED);
            Policy policy = PolicyLoader.load(directory).orThrow();
            FileSystemUtils.deleteRecursively(directory);
            return policy;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
