# promtool test rules alerts-test.yaml
rule_files: [alerts.yaml]

tests:
  - name: an outage fires, and a blip does not
    interval: 1m
    input_series:
      - series: 'sluice_fallback_decisions_total{job="sluice", mode="local"}'
        values: 0 0 9x10 9+60x10
    alert_rule_test:
      - {eval_time: 5m, alertname: SluiceFailingOpen, exp_alerts: []}
      - eval_time: 20m
        alertname: SluiceFailingOpen
        exp_alerts:
          - exp_labels: {job: sluice, severity: warning}
            exp_annotations:
              summary: Sluice is deciding without its store
              description: Each replica counts for itself or not at all. sluice_store_failures_total has the reason.

  - name: 503s fire, and 429s do not
    interval: 1m
    input_series:
      - series: 'sluice_decisions_total{job="sluice", outcome="refused", limit="hourly"}'
        values: 0+600x30
      - series: 'sluice_decisions_total{job="sluice", outcome="unavailable", limit=""}'
        values: 0x15 0+60x15
    alert_rule_test:
      - {eval_time: 14m, alertname: SluiceFailingClosed, exp_alerts: []}
      - eval_time: 25m
        alertname: SluiceFailingClosed
        exp_alerts:
          - exp_labels: {job: sluice, severity: critical}
            exp_annotations:
              summary: Sluice is answering 503
              description: Limits that fail closed cannot be checked, callers cannot be identified, or the gateway is overloaded.

  - name: a jump fires, also from nothing, and steady or few refusals do not
    interval: 1m
    input_series:
      - series: 'sluice_decisions_total{job="sluice", outcome="refused", limit="steady"}'
        values: 0+6000x120
      - series: 'sluice_decisions_total{job="sluice", outcome="refused", limit="few"}'
        values: 0x100 0+30x19
      - series: 'sluice_decisions_total{job="sluice", outcome="refused", limit="jumps"}'
        values: 0+120x100 12600+600x19
      - series: 'sluice_decisions_total{job="sluice", outcome="refused", limit="new"}'
        values: _x100 0+600x20
    alert_rule_test:
      - {eval_time: 95m, alertname: SluiceRefusalsJumped, exp_alerts: []}
      - eval_time: 112m
        alertname: SluiceRefusalsJumped
        exp_alerts:
          - exp_labels: {job: sluice, limit: jumps, severity: warning}
            exp_annotations:
              summary: The limit jumps refuses over three times as much as in the hour before
              description: Either a client has changed, or the policy has.
          - exp_labels: {job: sluice, limit: new, severity: warning}
            exp_annotations:
              summary: The limit new refuses over three times as much as in the hour before
              description: Either a client has changed, or the policy has.

  - name: an error on one replica fires
    interval: 1m
    input_series:
      - series: 'sluice_policy_errors{job="sluice", instance="a"}'
        values: 0x20
      - series: 'sluice_policy_errors{job="sluice", instance="b"}'
        values: 0x5 2x14
    alert_rule_test:
      - {eval_time: 8m, alertname: SluicePolicyBroken, exp_alerts: []}
      - eval_time: 15m
        alertname: SluicePolicyBroken
        exp_alerts:
          - exp_labels: {job: sluice, severity: warning}
            exp_annotations:
              summary: A policy file has an error, or the policy cannot be read
              description: Last good versions are in force, so changes to those tenants are not. /actuator/health has the file and line.

  - name: a replica that stays behind fires, and one that catches up does not
    interval: 1m
    input_series:
      - series: 'sluice_policy_version{job="sluice", instance="a"}'
        values: 7 7 9x8 4x10
      - series: 'sluice_policy_version{job="sluice", instance="b"}'
        values: 7 7 7 9x18
    alert_rule_test:
      - {eval_time: 9m, alertname: SluiceReplicasDisagree, exp_alerts: []}
      - eval_time: 18m
        alertname: SluiceReplicasDisagree
        exp_alerts:
          - exp_labels: {job: sluice, severity: warning}
            exp_annotations:
              summary: Replicas have different versions of the policy
              description: A client's limits depend on the replica that it reaches. /actuator/health has each one's version and errors.

  - name: shedding fires, and one burst of it does not
    interval: 30s
    input_series:
      - series: 'sluice_decisions_total{job="sluice", outcome="shed", route="api"}'
        values: 0 0 900x18 900+3000x20
    alert_rule_test:
      - {eval_time: 4m, alertname: SluiceShedding, exp_alerts: []}
      - eval_time: 15m
        alertname: SluiceShedding
        exp_alerts:
          - exp_labels: {job: sluice, route: api, severity: critical}
            exp_annotations:
              summary: The upstream of route api is overloaded, and requests are shed
              description: It needs more capacity, or less traffic. sluice top shows who is shed.

  - name: lost data fires at once, until it is restored
    interval: 1m
    input_series:
      - series: 'sluice_store_data_lost{job="sluice", instance="a"}'
        values: 0 0 1x5 0x5
    alert_rule_test:
      - {eval_time: 1m, alertname: SluiceDataLost, exp_alerts: []}
      - eval_time: 3m
        alertname: SluiceDataLost
        exp_alerts:
          - exp_labels: {job: sluice, severity: critical}
            exp_annotations:
              summary: The store has lost data, so usage may be missing from the bill
              description: sluice status says when. Run sluice restore with an export or the saved feed, or with --acknowledge.
      - {eval_time: 10m, alertname: SluiceDataLost, exp_alerts: []}

  - name: events that wait for an hour fire, and a short backlog does not
    interval: 1m
    input_series:
      - series: 'sluice_webhooks_waiting{job="sluice", instance="a"}'
        values: 900x10 0x10 3x70
    alert_rule_test:
      - {eval_time: 65m, alertname: SluiceEventsUndelivered, exp_alerts: []}
      - eval_time: 90m
        alertname: SluiceEventsUndelivered
        exp_alerts:
          - exp_labels: {job: sluice, severity: warning}
            exp_annotations:
              summary: Events have been waiting for the webhook for an hour
              description: An event is given up after three days. The log says what the webhook answers.
