# For a Redis that you run or rent. Use it unedited, from a Kustomization with your image, routes and policy: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: sluice

resources:
  - namespace.yaml
  - ../../base

patches:
  - path: gateway.yaml
  - target: {kind: NetworkPolicy}
    patch: |
      - op: add
        path: /spec/egress/-
        value:
          ports: [{port: 6379}, {port: 6380}, {port: 26379}]
