apiVersion: v1
kind: ConfigMap
metadata:
  name: sluice-tenant-globex
  labels:
    sluice.dev/policy: "true"
data:
  globex.yaml: |
    tenant: globex
    plan: free
    keys:
      # Nobody has the key behind this hash either.
      - {id: app, sha256: 1bf298137d9fd9eba4c4b41bdb44112f6cbf1525b07aedd8b9ef64663e8a1031}
