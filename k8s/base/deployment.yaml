apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
  labels:
    app.kubernetes.io/name: sluice
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sluice
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8081"
        prometheus.io/path: /actuator/prometheus
    spec:
      serviceAccountName: sluice
      enableServiceLinks: false
      # 10 s for the load balancer to let go, 120 s for running requests, and up to 15 s to settle and stop.
      terminationGracePeriodSeconds: 145
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sluice
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sluice
      containers:
        - name: sluice
          image: sluice:0.3.0
          args: [run]
          env:
            - name: SPRING_CONFIG_ADDITIONAL_LOCATION
              value: /etc/sluice/
            # Without this Secret the admin API and the console are off.
            - name: SLUICE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: sluice-admin, key: token, optional: true}
          ports:
            - name: traffic
              containerPort: 8080
            - name: management
              containerPort: 8081
          # No CPU limit: throttling would add to every request's latency.
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # None of the probes depends on Redis. Readiness waits for the first policy.
          startupProbe:
            httpGet:
              path: /actuator/health/liveness
              port: management
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /actuator/health/liveness
              port: management
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /actuator/health/readiness
              port: management
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec:
                command: [sleep, "10"]
          volumeMounts:
            - name: config
              mountPath: /etc/sluice
              readOnly: true
            # Netty unpacks its native transport here.
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: config
          configMap:
            name: sluice-config
        - name: tmp
          emptyDir:
            sizeLimit: 64Mi
