apiVersion: v1
kind: ConfigMap
metadata:
  name: sluice-platform
  labels:
    sluice.dev/policy: "true"
data:
  platform.yaml: |
    ip:
      edge: {limit: 200/s, burst: 400}

    plans:
      anonymous:
        hourly: 60/h
      free:
        hourly: {limit: 1000/h, by: tenant}
      pro:
        spike: {limit: 100/s, burst: 200}
        hourly: {limit: 10000/h, by: tenant}

    endpoints:
      login: {match: POST /api/login, by: ip, limit: 20/15m}
