apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sluice
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sluice
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: traffic
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
        # A pod of any namespace that calls the admin API, such as a dashboard. It still needs a token.
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              sluice.dev/admin-client: "true"
      ports:
        - port: management
  egress:
    # Upstreams, and anything else that runs in the cluster.
    - to:
        - namespaceSelector: {}
    # DNS, the API server, and HTTPS upstreams and token issuers.
    - ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
        - {protocol: TCP, port: 443}
        - {protocol: TCP, port: 6443}
        - {protocol: TCP, port: 8443}
