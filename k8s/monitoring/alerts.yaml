# Prometheus rules. One deployment of Sluice is one job in one namespace.
groups:
  - name: sluice
    rules:
      - alert: SluiceFailingOpen
        expr: sum by (namespace, job) (rate(sluice_fallback_decisions_total{mode=~"local|open"}[2m])) > 0
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: Sluice is deciding without its store
          description: Each replica counts for itself or not at all. sluice_store_failures_total has the reason.

      - alert: SluiceFailingClosed
        expr: sum by (namespace, job) (rate(sluice_decisions_total{outcome="unavailable"}[2m])) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: Sluice is answering 503
          description: Limits that fail closed cannot be checked, callers cannot be identified, or the gateway is overloaded.

      # Refusals are the product working, so only a change is news. A limit that never refused before has no series.
      - alert: SluiceRefusalsJumped
        expr: |
          (sum by (namespace, job, limit) (rate(sluice_decisions_total{outcome="refused"}[5m])) > 1)
          unless
          sum by (namespace, job, limit) (rate(sluice_decisions_total{outcome="refused"}[5m]))
            <= 3 * sum by (namespace, job, limit) (rate(sluice_decisions_total{outcome="refused"}[1h] offset 20m))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The limit {{ $labels.limit }} refuses over three times as much as in the hour before
          description: Either a client has changed, or the policy has.

      - alert: SluiceDataLost
        expr: max by (namespace, job) (sluice_store_data_lost) > 0
        labels:
          severity: critical
        annotations:
          summary: The store has lost data, so usage may be missing from the bill
          description: sluice status says when. Run sluice restore with an export or the saved feed, or with --acknowledge.

      - alert: SluiceEventsUndelivered
        expr: max by (namespace, job) (sluice_webhooks_waiting) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Events have been waiting for the webhook for an hour
          description: An event is given up after three days. The log says what the webhook answers.

      - alert: SluicePolicyBroken
        expr: max by (namespace, job) (sluice_policy_errors) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A policy file has an error, or the policy cannot be read
          description: Last good versions are in force, so changes to those tenants are not. /actuator/health has the file and line.

      - alert: SluiceReplicasDisagree
        expr: max by (namespace, job) (sluice_policy_version) != min by (namespace, job) (sluice_policy_version)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Replicas have different versions of the policy
          description: A client's limits depend on the replica that it reaches. /actuator/health has each one's version and errors.

      - alert: SluiceShedding
        expr: sum by (namespace, job, route) (rate(sluice_decisions_total{outcome="shed"}[1m])) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The upstream of route {{ $labels.route }} is overloaded, and requests are shed
          description: It needs more capacity, or less traffic. sluice top shows who is shed.
