package dev.sluice.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.proxy.AsyncProxyManager;
import io.github.bucket4j.redis.lettuce.Bucket4jLettuce;
import io.lettuce.core.RedisClient;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.codec.RedisCodec;
import io.lettuce.core.codec.StringCodec;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.core.env.Environment;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.reactive.handler.SimpleUrlHandlerMapping;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebHandler;
import reactor.core.publisher.Mono;

/** A default Spring Cloud Gateway, with the beans that the other limiters need. Its route comes from its arguments. */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableAutoConfiguration
public final class HostGateway {

    public static void main(String[] args) {
        SpringApplication.run(HostGateway.class, args);
    }

    @Bean
    MeterRegistry meters() {
        return new SimpleMeterRegistry();
    }

    /**
     * Serves the count of fallback decisions without Actuator, which a default gateway does not have. It is looked at
     * after the gateway's routes.
     */
    @Bean
    HandlerMapping fallbacks(MeterRegistry meters) {
        WebHandler count = exchange -> {
            double decisions = meters.get("sluice.fallback.decisions").counters().stream()
                    .mapToDouble(io.micrometer.core.instrument.Counter::count)
                    .sum();
            return exchange.getResponse()
                    .writeWith(Mono.just(exchange.getResponse()
                            .bufferFactory()
                            .wrap(("{\"value\":" + decisions + "}").getBytes(UTF_8))));
        };
        return new SimpleUrlHandlerMapping(Map.of(Servers.FALLBACKS, count), 2);
    }

    @Bean
    @Primary
    KeyResolver byIp() {
        return exchange -> Mono.just("ip:" + header(exchange, "X-Forwarded-For"));
    }

    @Bean
    KeyResolver byKey() {
        return exchange -> Mono.just("key:" + header(exchange, "X-API-Key"));
    }

    @Bean
    KeyResolver byEndpoint() {
        return exchange -> Mono.just(exchange.getRequest().getPath().value() + ":" + header(exchange, "X-API-Key"));
    }

    @Bean
    @ConditionalOnProperty("bucket4j")
    AsyncProxyManager<String> buckets(Environment environment) {
        RedisClient client = RedisClient.create(environment.getRequiredProperty("spring.data.redis.url"));
        return Bucket4jLettuce.casBasedBuilder(client.connect(RedisCodec.of(StringCodec.UTF8, ByteArrayCodec.INSTANCE)))
                .expirationAfterWrite(
                        ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(Duration.ofSeconds(10)))
                .build()
                .asAsync();
    }

    private static @Nullable String header(ServerWebExchange exchange, String name) {
        return exchange.getRequest().getHeaders().getFirst(name);
    }
}
