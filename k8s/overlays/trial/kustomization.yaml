# Everything in one namespace: the gateway, a Redis that forgets when it restarts, and an upstream that echoes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: sluice

resources:
  - namespace.yaml
  - ../../base
  - redis.yaml
  - echo.yaml
  - policies/platform.yaml
  - policies/acme.yaml
  - policies/globex.yaml

# k8s/apply deletes a tenant that has this label, and is not among the resources.
labels:
  - pairs: {sluice.dev/applied-by: kustomize}

configMapGenerator:
  - name: sluice-config
    behavior: merge
    files: [routes.yml]

patches:
  - path: gateway.yaml
  # The echo is not for the public: reach it with kubectl port-forward.
  - target: {kind: Service, name: ^sluice$}
    patch: |
      - {op: replace, path: /spec/type, value: ClusterIP}
      - {op: remove, path: /spec/externalTrafficPolicy}
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 2}
      - {op: replace, path: /spec/maxReplicas, value: 2}
