apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
spec:
  template:
    spec:
      containers:
        - name: sluice
          env:
            - name: SPRING_DATA_REDIS_URL
              valueFrom:
                secretKeyRef: {name: sluice-redis, key: url}
            - name: SPRING_DATA_REDIS_USERNAME
              valueFrom:
                secretKeyRef: {name: sluice-redis, key: username, optional: true}
            - name: SPRING_DATA_REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: sluice-redis, key: password, optional: true}
