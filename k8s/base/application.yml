spring.cloud.gateway.server.webflux.routes:
  - id: api
    uri: http://api:80
    predicates: [Path=/**]
    filters: [IpRateLimit, KeyRateLimit, EndpointRateLimit]

sluice:
  policies.kubernetes.enabled: true
  # If the load balancer is an HTTP proxy, name its range, or all clients count as one.
  # trusted-proxies: [10.0.0.0/8]
