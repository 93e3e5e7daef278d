# Run with `make test-alerts`.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a lost quorum fires, an election does not
    interval: 1m
    input_series:
      - series: 'drover_control_plane_etcd_quorum{cluster_namespace="fleet", control_plane="lost"}'
        values: 1 0x10
      - series: 'drover_control_plane_etcd_quorum{cluster_namespace="fleet", control_plane="election"}'
        values: 1x4 0 0 1x5
    alert_rule_test:
      - eval_time: 5m
        alertname: DroverEtcdQuorumUnconfirmed
        exp_alerts: []
      - eval_time: 6m
        alertname: DroverEtcdQuorumUnconfirmed
        exp_alerts:
          - exp_labels: {severity: critical, cluster_namespace: fleet, control_plane: lost}
            exp_annotations: {summary: "No etcd member of fleet/lost confirms a quorum, or its API cannot be reached."}
  - name: no tolerance fires only where some was asked for, and not for a delete-first replacement
    interval: 1m
    input_series:
      - series: 'drover_control_plane_fault_tolerance{cluster_namespace="fleet", control_plane="degraded"}'
        values: 0x40
      - series: 'drover_control_plane_desired_replicas{cluster_namespace="fleet", control_plane="degraded"}'
        values: 3x40
      - series: 'drover_control_plane_fault_tolerance{cluster_namespace="fleet", control_plane="single"}'
        values: 0x40
      - series: 'drover_control_plane_desired_replicas{cluster_namespace="fleet", control_plane="single"}'
        values: 1x40
      - series: 'drover_control_plane_fault_tolerance{cluster_namespace="fleet", control_plane="rolling"}'
        values: 0x15 1 0x25
      - series: 'drover_control_plane_desired_replicas{cluster_namespace="fleet", control_plane="rolling"}'
        values: 3x40
    alert_rule_test:
      - eval_time: 35m
        alertname: DroverNoFaultTolerance
        exp_alerts:
          - exp_labels: {severity: warning, cluster_namespace: fleet, control_plane: degraded}
            exp_annotations: {summary: "fleet/degraded loses quorum if one more server fails."}
  - name: a member that flaps between silent and down fires, a learner does not
    interval: 1m
    input_series:
      - series: 'drover_control_plane_etcd_members{cluster_namespace="fleet", control_plane="flapping", state="silent"}'
        values: 1x5 0x10
      - series: 'drover_control_plane_etcd_members{cluster_namespace="fleet", control_plane="flapping", state="down"}'
        values: 0x5 1x10
      - series: 'drover_control_plane_etcd_members{cluster_namespace="fleet", control_plane="joining", state="learner"}'
        values: 1x16
      - series: 'drover_control_plane_etcd_members{cluster_namespace="fleet", control_plane="full", state="alarmed"}'
        values: 1x16
    alert_rule_test:
      - eval_time: 9m
        alertname: DroverEtcdMemberUnhealthy
        exp_alerts: []
      - eval_time: 11m
        alertname: DroverEtcdMemberUnhealthy
        exp_alerts:
          - exp_labels: {severity: warning, cluster_namespace: fleet, control_plane: flapping}
            exp_annotations: {summary: "fleet/flapping has an etcd member that is down, silent or without a Machine."}
      - eval_time: 2m
        alertname: DroverEtcdAlarm
        exp_alerts:
          - exp_labels: {severity: critical, cluster_namespace: fleet, control_plane: full, state: alarmed}
            exp_annotations: {summary: "An etcd member of fleet/full has raised an alarm, so writes may be refused."}
  - name: waits fire by their reason, and a pause never
    interval: 1m
    input_series:
      - series: 'drover_control_plane_waiting_seconds{cluster_namespace="fleet", control_plane="prod", reason="SecretUnusable"}'
        values: 0+60x70
      - series: 'drover_control_plane_waiting_seconds{cluster_namespace="fleet", control_plane="prod", reason="Draining"}'
        values: 0+60x70
      - series: 'drover_control_plane_waiting_seconds{cluster_namespace="fleet", control_plane="prod", reason="Paused"}'
        values: 0+60x70
    alert_rule_test:
      - eval_time: 10m
        alertname: DroverNeedsAPerson
        exp_alerts: []
      - eval_time: 11m
        alertname: DroverNeedsAPerson
        exp_alerts:
          - exp_labels: {severity: warning, cluster_namespace: fleet, control_plane: prod, reason: SecretUnusable}
            exp_annotations: {summary: "fleet/prod waits for SecretUnusable, which does not end by itself."}
      - eval_time: 60m
        alertname: DroverWaitingLong
        exp_alerts: []
      - eval_time: 61m
        alertname: DroverWaitingLong
        exp_alerts:
          - exp_labels: {severity: warning, cluster_namespace: fleet, control_plane: prod, reason: Draining}
            exp_annotations: {summary: "fleet/prod has waited over an hour for Draining."}
  - name: certificates with 31, 29 and 6 days left
    interval: 1m
    input_series:
      - series: 'drover_control_plane_certificate_expiry_timestamp_seconds{cluster_namespace="fleet", control_plane="fresh", certificate="servers"}'
        values: 2678400x2
      - series: 'drover_control_plane_certificate_expiry_timestamp_seconds{cluster_namespace="fleet", control_plane="aging", certificate="servers"}'
        values: 2505600x2
      - series: 'drover_control_plane_certificate_expiry_timestamp_seconds{cluster_namespace="fleet", control_plane="due", certificate="servers"}'
        values: 518400x2
    alert_rule_test:
      - eval_time: 1m
        alertname: DroverCertificateExpiresSoon
        exp_alerts:
          - exp_labels: {severity: warning, cluster_namespace: fleet, control_plane: aging, certificate: servers}
            exp_annotations: {summary: "The certificate of the servers of fleet/aging expires within 30 days."}
          - exp_labels: {severity: warning, cluster_namespace: fleet, control_plane: due, certificate: servers}
            exp_annotations: {summary: "The certificate of the servers of fleet/due expires within 30 days."}
      - eval_time: 1m
        alertname: DroverCertificateExpiresImminently
        exp_alerts:
          - exp_labels: {severity: critical, cluster_namespace: fleet, control_plane: due, certificate: servers}
            exp_annotations: {summary: "The certificate of the servers of fleet/due expires within 7 days."}
  - name: a database at 80% of its quota fires, one below does not
    interval: 1m
    input_series:
      - series: 'drover_control_plane_etcd_database_size_bytes{cluster_namespace="fleet", control_plane="filling"}'
        values: 800x6
      - series: 'drover_control_plane_etcd_database_quota_bytes{cluster_namespace="fleet", control_plane="filling"}'
        values: 1000x6
      - series: 'drover_control_plane_etcd_database_size_bytes{cluster_namespace="fleet", control_plane="roomy"}'
        values: 790x6
      - series: 'drover_control_plane_etcd_database_quota_bytes{cluster_namespace="fleet", control_plane="roomy"}'
        values: 1000x6
    alert_rule_test:
      - eval_time: 5m
        alertname: DroverEtcdNearQuota
        exp_alerts:
          - exp_labels: {severity: warning, cluster_namespace: fleet, control_plane: filling}
            exp_annotations: {summary: "An etcd database of fleet/filling is over 80% of its quota, at which writes end."}
