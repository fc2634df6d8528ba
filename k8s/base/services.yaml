apiVersion: v1
kind: Service
metadata:
  name: sluice
spec:
  type: LoadBalancer
  # Otherwise a node puts its own address in the client's place, and its clients share their limits.
  externalTrafficPolicy: Local
  selector:
    app.kubernetes.io/name: sluice
  ports:
    - name: http
      port: 80
      targetPort: traffic
---
# Inside the cluster only.
apiVersion: v1
kind: Service
metadata:
  name: sluice-management
  labels:
    app.kubernetes.io/name: sluice
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: sluice
  ports:
    - name: management
      port: 8081
      targetPort: management
