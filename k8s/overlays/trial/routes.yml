spring.cloud.gateway.server.webflux.routes:
  - id: api
    uri: http://api:80
    predicates: [Path=/**]
    filters: [IpRateLimit, KeyRateLimit, EndpointRateLimit]
