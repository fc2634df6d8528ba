# The gateway's defaults. An application.yml in the working directory, or --property=value, overrides them.
spring:
  application.name: sluice
  main.banner-mode: "off"
  cloud.discovery.enabled: false

server:
  port: 8080
  # On Kubernetes, Boot would otherwise believe forwarded headers from anyone. Use sluice.trusted-proxies.
  request.header.forwarded.strategy: none

management:
  server.port: 8081
  endpoints.web.exposure.include: health, metrics
  endpoint.health:
    show-details: always
    probes.enabled: true
  health:
    diskspace.enabled: false
    refresh.enabled: false

logging.level:
  root: warn
  dev.sluice: info
  # It repeats, on one long line, the failure that is then reported properly.
  org.springframework.boot.web.server.reactive.context: error
  # It warns about Gateway's own annotations, which an operator can do nothing about.
  org.hibernate.validator.internal.metadata: error
