# Two gateways that share one Redis, on ports 8080 and 8090. Edits in policies/examples/starter take effect as you save.
x-gateway: &gateway
  build: .
  command: [run, --policies, /policies, --upstream, "http://api", --redis, "redis://redis:6379"]
  volumes: ["./policies/examples/starter:/policies:ro"]
  read_only: true
  tmpfs: ["/tmp:exec"]
  mem_limit: 1g
  stop_grace_period: 135s
  depends_on: [redis, api]

services:
  first:
    <<: *gateway
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]
  second:
    <<: *gateway
    ports: ["127.0.0.1:8090:8080", "127.0.0.1:8091:8081"]
  redis:
    image: redis:7.4-alpine
    command: [--maxmemory, 200mb, --maxmemory-policy, noeviction]
  api:
    image: traefik/whoami:v1.11
