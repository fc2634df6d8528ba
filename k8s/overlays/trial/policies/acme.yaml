apiVersion: v1
kind: ConfigMap
metadata:
  name: sluice-tenant-acme
  labels:
    sluice.dev/policy: "true"
data:
  acme.yaml: |
    tenant: acme
    plan: pro
    keys:
      # Nobody has the key behind this hash. Put the entry that `sluice key` prints in its place.
      - {id: ci, sha256: 81435f3900298793c6e529d2b717c365d9a8368dc44e6bb857933aebe74e3ed2}
    limits:
      hourly: 50000/h
