apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: sluice
          env:
            - name: SPRING_DATA_REDIS_URL
              value: redis://redis:6379
          resources:
            requests:
              cpu: 200m
              memory: 640Mi
            limits:
              memory: 640Mi
