# Run with `make test-alerts`. A Go test checks that each query of dashboard.json is here, with ".*" for its variables.
tests:
  - name: one cluster is being upgraded, and one has lost quorum
    interval: 1m
    input_series:
      - series: 'drover_control_plane_desired_replicas{cluster_namespace="fleet", cluster_name="rolling"}'
        values: 3x10
      - series: 'drover_control_plane_desired_replicas{cluster_namespace="fleet", cluster_name="down"}'
        values: 3x10
      - series: 'drover_control_plane_etcd_quorum{cluster_namespace="fleet", cluster_name="rolling"}'
        values: 1x10
      - series: 'drover_control_plane_etcd_quorum{cluster_namespace="fleet", cluster_name="down"}'
        values: 0x10
      - series: 'drover_control_plane_outdated_machines{cluster_namespace="fleet", cluster_name="rolling"}'
        values: 2x10
      - series: 'drover_control_plane_outdated_machines{cluster_namespace="fleet", cluster_name="down"}'
        values: 0x10
      - series: 'drover_control_plane_certificate_expiry_timestamp_seconds{cluster_namespace="fleet", cluster_name="rolling", certificate="servers"}'
        values: 87000x10
      - series: 'drover_control_plane_certificate_expiry_timestamp_seconds{cluster_namespace="fleet", cluster_name="down", certificate="kubeconfig"}'
        values: 900000x10
      - series: 'drover_control_plane_machines{cluster_namespace="fleet", cluster_name="rolling", version="v1.33.7+rke2r2"}'
        values: 2x10
      - series: 'drover_control_plane_machines{cluster_namespace="fleet", cluster_name="rolling", version="v1.34.3+rke2r1"}'
        values: 1x10
      - series: 'drover_control_plane_machines{cluster_namespace="fleet", cluster_name="down", version="v1.33.7+rke2r2"}'
        values: 3x10
      - series: 'drover_control_plane_desired_version_info{cluster_namespace="fleet", cluster_name="rolling", version="v1.34.3+rke2r1"}'
        values: 1x10
      - series: 'drover_control_plane_desired_version_info{cluster_namespace="fleet", cluster_name="down", version="v1.33.7+rke2r2"}'
        values: 1x10
      - series: 'drover_control_plane_fault_tolerance{cluster_namespace="fleet", cluster_name="rolling"}'
        values: 1x10
      - series: 'drover_control_plane_etcd_members{cluster_namespace="fleet", cluster_name="rolling", state="healthy"}'
        values: 3x10
      - series: 'drover_control_plane_etcd_members{cluster_namespace="fleet", cluster_name="rolling", state="learner"}'
        values: 1x10
      - series: 'drover_control_plane_etcd_members{cluster_namespace="fleet", cluster_name="rolling", state="down"}'
        values: 0x10
      - series: 'drover_control_plane_waiting_seconds{cluster_namespace="fleet", cluster_name="down", reason="NoQuorum"}'
        values: 0+60x10
      - series: 'drover_control_plane_last_snapshot_timestamp_seconds{cluster_namespace="fleet", cluster_name="rolling"}'
        values: 120x10
      - series: 'drover_control_plane_step_duration_seconds_count{action="CreateMachine", result="failure"}'
        values: 0+1x10
      - series: 'drover_control_plane_step_duration_seconds_count{action="CreateMachine", result="success"}'
        values: 0+1x10
      - series: 'drover_control_plane_machines_with_outdated_secrets{cluster_namespace="fleet", cluster_name="rolling", role="server"}'
        values: 0x10
      - series: 'drover_control_plane_machines_with_outdated_secrets{cluster_namespace="fleet", cluster_name="rolling", role="worker"}'
        values: 4x10
    promql_expr_test:
      - expr: 'count(drover_control_plane_desired_replicas{cluster_namespace=~".*", cluster_name=~".*"})'
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 2}
      - expr: 'count(drover_control_plane_etcd_quorum{cluster_namespace=~".*", cluster_name=~".*"} == 0) or vector(0)'
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 1}
      - expr: 'sum(drover_control_plane_outdated_machines{cluster_namespace=~".*", cluster_name=~".*"})'
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 2}
      - expr: 'min(drover_control_plane_certificate_expiry_timestamp_seconds{cluster_namespace=~".*", cluster_name=~".*"}) - time()'
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 86400}
      - expr: 'sum by (version) (drover_control_plane_machines{cluster_namespace=~".*", cluster_name=~".*"})'
        eval_time: 10m
        exp_samples:
          - {labels: '{version="v1.33.7+rke2r2"}', value: 5}
          - {labels: '{version="v1.34.3+rke2r1"}', value: 1}
      - expr: 'sum by (cluster_namespace, cluster_name) (drover_control_plane_machines{cluster_namespace=~".*", cluster_name=~".*"} unless on (cluster_namespace, cluster_name, version) drover_control_plane_desired_version_info{cluster_namespace=~".*", cluster_name=~".*"})'
        eval_time: 10m
        exp_samples:
          - {labels: '{cluster_namespace="fleet", cluster_name="rolling"}', value: 2}
      - expr: 'min by (cluster_namespace, cluster_name) (drover_control_plane_fault_tolerance{cluster_namespace=~".*", cluster_name=~".*"})'
        eval_time: 10m
        exp_samples:
          - {labels: '{cluster_namespace="fleet", cluster_name="rolling"}', value: 1}
      - expr: 'sum by (cluster_namespace, cluster_name, state) (drover_control_plane_etcd_members{cluster_namespace=~".*", cluster_name=~".*", state!="healthy"}) > 0'
        eval_time: 10m
        exp_samples:
          - {labels: '{cluster_namespace="fleet", cluster_name="rolling", state="learner"}', value: 1}
      - expr: 'max by (cluster_namespace, cluster_name, reason) (drover_control_plane_waiting_seconds{cluster_namespace=~".*", cluster_name=~".*"})'
        eval_time: 10m
        exp_samples:
          - {labels: '{cluster_namespace="fleet", cluster_name="down", reason="NoQuorum"}', value: 600}
      - expr: 'time() - max by (cluster_namespace, cluster_name) (drover_control_plane_last_snapshot_timestamp_seconds{cluster_namespace=~".*", cluster_name=~".*"})'
        eval_time: 10m
        exp_samples:
          - {labels: '{cluster_namespace="fleet", cluster_name="rolling"}', value: 480}
      - expr: 'sum by (action) (increase(drover_control_plane_step_duration_seconds_count{result="failure"}[5m]))'
        eval_time: 10m
        exp_samples:
          - {labels: '{action="CreateMachine"}', value: 5}
      - expr: 'sum by (cluster_namespace, cluster_name, role) (drover_control_plane_machines_with_outdated_secrets{cluster_namespace=~".*", cluster_name=~".*"}) > 0'
        eval_time: 10m
        exp_samples:
          - {labels: '{cluster_namespace="fleet", cluster_name="rolling", role="worker"}', value: 4}
