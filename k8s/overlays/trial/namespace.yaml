apiVersion: v1
kind: Namespace
metadata:
  name: sluice
  labels:
    pod-security.kubernetes.io/enforce: restricted
