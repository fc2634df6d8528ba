spring.main.banner-mode: "off"
logging.level.root: warn
server:
  address: 127.0.0.1
  shutdown: immediate
sluice:
  trusted-proxies: 127.0.0.1
  store-timeout: 10s
  policies.directory: src/test/resources/policies

spring.cloud.gateway.server.webflux.routes:
  - id: inline
    uri: ${upstream}
    predicates: [Path=/inline]
    filters: [IpRateLimit=2/h]
  - id: api
    uri: ${upstream}
    predicates: [Path=/api/**]
    filters: [IpRateLimit, KeyRateLimit, EndpointRateLimit, Idempotency]
