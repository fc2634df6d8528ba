spring.cloud.gateway.server.webflux.routes:
  - id: api
    uri: http://api:80
    predicates: [Path=/**]
    filters: [IpRateLimit, KeyRateLimit, EndpointRateLimit]

sluice:
  policies.kubernetes.enabled: true
  # A line for each request, with what it was charged. Keep them for as long as a bill can be disputed.
  access-log.enabled: true
  # If the load balancer is an HTTP proxy, name its range, or all clients count as one.
  # trusted-proxies: [10.0.0.0/8]
