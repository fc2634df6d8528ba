# Traefik in front of an API on port 3000. It asks: sluice run --decide-for traefik --sluice.trusted-proxies=127.0.0.1
entryPoints:
  web:
    address: :8000
  # ForwardAuth cannot fail open, so its call goes through this entry point, to a service that can.
  sluice:
    address: 127.0.0.1:8079
    forwardedHeaders:
      trustedIPs: [127.0.0.1]

ping:
  manualRouting: true

providers:
  file:
    # Relative to the working directory, as in: traefik --configFile proxies/traefik/traefik.yaml
    filename: proxies/traefik/routes.yaml
