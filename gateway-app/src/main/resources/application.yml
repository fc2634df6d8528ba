# The gateway's defaults. An application.yml in the working directory, or --property=value, overrides them.
spring:
  application.name: sluice
  main.banner-mode: "off"
  cloud.discovery.enabled: false
  web.resources.add-mappings: false
  # These cost every request something; docs/performance.md says what each is for.
  netty.leak-detection: disabled
  cloud.gateway.server.webflux:
    metrics.enabled: false
    route-filter-cache-enabled: true

server:
  port: 8080
  http2.enabled: false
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
  # It warns about Gateway's own annotations, which an operator can do nothing about.
  org.hibernate.validator.internal.metadata: error
