# An overlay merges its own routes.yml into this ConfigMap. Any setting in that file wins over these.
spring.config.import: routes.yml

sluice:
  policies.kubernetes.enabled: true
  # A line for each request, with what it was charged. Keep them for as long as a bill can be disputed.
  access-log.enabled: true
