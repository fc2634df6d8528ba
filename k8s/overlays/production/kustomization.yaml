# For a Redis that you run or rent. Create the Secret sluice-redis first; docs/kubernetes.md has the command.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: sluice

resources:
  - namespace.yaml
  - ../../base

# Name the image that you have pushed.
images:
  - name: sluice
    newName: sluice
    newTag: 0.2.0

patches:
  - path: gateway.yaml
  - target: {kind: NetworkPolicy}
    patch: |
      - op: add
        path: /spec/egress/-
        value:
          ports: [{port: 6379}, {port: 6380}, {port: 26379}]
