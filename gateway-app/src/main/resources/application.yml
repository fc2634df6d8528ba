# The gateway's defaults. An application.yml in the working directory, or --property=value, overrides them.
spring:
  application.name: sluice
  main.banner-mode: "off"
  cloud.discovery.enabled: false
  # A call to a model can take this long.
  lifecycle.timeout-per-shutdown-phase: 2m
  web.resources.add-mappings: false
  # These cost every request something; docs/performance.md says what each is for.
  netty.leak-detection: disabled
  # The CircuitBreaker filter would let only 25 requests run at once.
  cloud.circuitbreaker.bulkhead.resilience4j.enabled: false
  cloud.gateway.server.webflux:
    metrics.enabled: false
    httpclient:
      connect-timeout: 5000
      max-header-size: 64KB
      # Gunicorn closes an idle connection after 2 s, and Node and Apache after 5 s.
      # A connection's life is limited so that traffic follows a name that moves.
      pool: {max-idle-time: 1500ms, max-life-time: 30s, eviction-interval: 5s, leasing-strategy: lifo}

# The CircuitBreaker filter would end every request after one second. sluice.edge.upstream-timeout ends a silent one.
resilience4j.timelimiter.configs.default.timeout-duration: 24h
# A client that stalls its uploads would open the breaker for everyone.
resilience4j.circuitbreaker.configs.default.ignore-exceptions: [dev.sluice.internal.request.UncountableRequestException]

server:
  port: 8080
  max-http-request-header-size: 64KB
  # A URL of 16 KB, with its method and version.
  netty.max-initial-line-length: 16416
  # On Kubernetes, Boot would otherwise believe forwarded headers from anyone. Use sluice.trusted-proxies.
  request.header.forwarded.strategy: none

management:
  server.port: 8081
  endpoints.web.exposure.include: health, metrics, prometheus, sluice
  endpoint.health:
    show-details: always
    probes.enabled: true
  health:
    diskspace.enabled: false
    refresh.enabled: false

logging.pattern.correlation: ""
logging.level:
  root: warn
  dev.sluice: info
  dev.sluice.audit: info
  # It repeats, on one long line, the failure that is then reported properly.
  org.springframework.boot.web.server.reactive.context: error
  # They repeat at every attempt what Sluice's own log lines and health say once.
  io.fabric8.kubernetes.client: "off"
  org.mariadb.r2dbc: "off"
  io.asyncer.r2dbc: "off"
  io.lettuce.core.RedisClient: error
  # They log each broken connection, some with a stack trace and the URL. Sluice counts those instead.
  reactor.netty.http.client.HttpClientConnect: error
  reactor.netty.http.server.HttpServerOperations: error
  reactor.netty.channel.FluxReceive: error
  # It warns about Gateway's own annotations, which an operator can do nothing about.
  org.hibernate.validator.internal.metadata: error
