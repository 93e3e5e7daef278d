# Prometheus alert rules for the control-plane manager. docs/monitoring.md explains them.
groups:
  - name: drover
    rules:
      - alert: DroverEtcdQuorumUnconfirmed
        expr: drover_control_plane_etcd_quorum == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No etcd member of {{ $labels.cluster_namespace }}/{{ $labels.control_plane }} confirms a quorum, or its API cannot be reached."
      - alert: DroverNoFaultTolerance
        expr: drover_control_plane_fault_tolerance == 0 and drover_control_plane_desired_replicas >= 3
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster_namespace }}/{{ $labels.control_plane }} loses quorum if one more server fails."
      - alert: DroverEtcdMemberUnhealthy
        expr: sum without (state) (drover_control_plane_etcd_members{state=~"down|silent|unowned"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster_namespace }}/{{ $labels.control_plane }} has an etcd member that is down, silent or without a Machine."
      - alert: DroverEtcdAlarm
        expr: drover_control_plane_etcd_members{state="alarmed"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "An etcd member of {{ $labels.cluster_namespace }}/{{ $labels.control_plane }} has raised an alarm, so writes may be refused."
      - alert: DroverEtcdNearQuota
        expr: drover_control_plane_etcd_database_size_bytes / drover_control_plane_etcd_database_quota_bytes >= 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An etcd database of {{ $labels.cluster_namespace }}/{{ $labels.control_plane }} is over 80% of its quota, at which writes end."
      - alert: DroverNeedsAPerson
        expr: drover_control_plane_waiting_seconds{reason=~"SecretUnusable|TemplateMissing|ReferenceUnusable|InvalidSpec|UnsupportedVersionChange|CriticalSettingChanged|JoinRefused|EndpointInUse|UpdateFailed|ReplacementForbidden|ForeignMachine|NoServersLeft|ServersDisagree|EtcdCredentialsRejected|RemediationRetriesExhausted|OnlyServer|QuorumAtRisk|NoQuorum|PortForwardFailed|StepFailed"} > 600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster_namespace }}/{{ $labels.control_plane }} waits for {{ $labels.reason }}, which does not end by itself."
      - alert: DroverWaitingLong
        expr: drover_control_plane_waiting_seconds{reason!~"Paused|OutsideMaintenanceWindow|RolloutHeld|RolloutQueued|SecretUnusable|TemplateMissing|ReferenceUnusable|InvalidSpec|UnsupportedVersionChange|CriticalSettingChanged|JoinRefused|EndpointInUse|UpdateFailed|ReplacementForbidden|ForeignMachine|NoServersLeft|ServersDisagree|EtcdCredentialsRejected|RemediationRetriesExhausted|OnlyServer|QuorumAtRisk|NoQuorum|PortForwardFailed|StepFailed"} > 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster_namespace }}/{{ $labels.control_plane }} has waited over an hour for {{ $labels.reason }}."
      - alert: DroverCertificateExpiresSoon
        expr: drover_control_plane_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of the {{ $labels.certificate }} of {{ $labels.cluster_namespace }}/{{ $labels.control_plane }} expires within 30 days."
      - alert: DroverCertificateExpiresImminently
        expr: drover_control_plane_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        labels: {severity: critical}
        annotations:
          summary: "The certificate of the {{ $labels.certificate }} of {{ $labels.cluster_namespace }}/{{ $labels.control_plane }} expires within 7 days."
