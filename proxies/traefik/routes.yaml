http:
  routers:
    api:
      entryPoints: [web]
      rule: PathPrefix(`/`)
      middlewares: [sluice]
      service: api
    sluice:
      entryPoints: [sluice]
      rule: PathPrefix(`/`)
      service: sluice-or-unchecked # To fail closed while Sluice is away, name the service sluice.

  middlewares:
    sluice:
      forwardAuth:
        address: http://127.0.0.1:8079
        # With true, a client behind a trusted balancer could name another path than it asks for.
        trustForwardHeader: false
        authResponseHeaders: [X-Request-Id]
        # It also removes a client's own, in any spelling.
        authResponseHeadersRegex: (?i)^x[^a-z0-9]sluice[^a-z0-9]

  services:
    api:
      loadBalancer:
        servers: [{url: "http://127.0.0.1:3000"}]
    sluice-or-unchecked:
      failover:
        service: sluice
        fallback: ping@internal
    sluice:
      loadBalancer:
        servers: [{url: "http://127.0.0.1:8080"}]
        healthCheck: {path: /actuator/health/readiness, port: 8081, interval: 1s, timeout: 900ms}
