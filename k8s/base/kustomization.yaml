apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - services.yaml
  - rbac.yaml
  - availability.yaml
  - network-policy.yaml

# Its name gets a hash, so a change of routes rolls the pods. Policies are watched, and keep their names.
configMapGenerator:
  - name: sluice-config
    files: [application.yml]
