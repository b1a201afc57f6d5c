rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: no alert fires for a cluster with only passing troubles
    interval: 1m
    input_series:
      - {series: 'up{job="galgo"}', values: 1x40}
      - {series: 'galgo_ready{job="galgo"}', values: 1x40}
      - {series: 'galgo_problems{job="galgo"}', values: 0x40}
      - {series: 'galgo_partitions_responsive{job="galgo"}', values: 1x29 0 1x9}
      - {series: 'galgo_module_healthy{module="auth.jwt",job="galgo"}', values: 1x40}
      - {series: 'galgo_disk_free_bytes{job="galgo"}', values: 20x40}
      - {series: 'galgo_disk_size_bytes{job="galgo"}', values: 100x40}
      - {series: 'galgo_kernel_refused_total{reason="disk_full",job="galgo"}', values: 7x40}
      - {series: 'galgo_kernel_refused_total{reason="not_leader",job="galgo"}', values: 0+9x40}
      - {series: 'galgo_kernel_sync_duration_seconds_bucket{le="0.25",job="galgo"}', values: 0+100x40}
      - {series: 'galgo_kernel_sync_duration_seconds_bucket{le="1",job="galgo"}', values: 0+100x40}
      - {series: 'galgo_kernel_sync_duration_seconds_bucket{le="+Inf",job="galgo"}', values: 0+100x40}
      - {series: 'galgo_request_errors_total{status="57",job="galgo"}', values: 0x20 3x20}
      - {series: 'galgo_request_errors_total{status="1009",job="galgo"}', values: 0+9x40}
      - {series: 'galgo_limits_hit_total{limit="long_polls",job="galgo"}', values: 0x20 1x20}
      - {series: 'galgo_limits_hit_total{limit="frame",job="galgo"}', values: 0+9x40}
      - {series: 'galgo_connections{job="galgo"}', values: 80x40}
      - {series: 'galgo_max_connections{job="galgo"}', values: 100x40}
      - {series: 'galgo_sessions{job="galgo"}', values: 80x40}
      - {series: 'galgo_max_sessions{job="galgo"}', values: 100x40}
      - {series: 'galgo_group_lag_messages{stream="s",topic="t",group="g",job="galgo"}', values: 90000-1000x40}
      - {series: 'galgo_overtaken_messages_total{stream="s",topic="t",consumer="c",job="galgo"}', values: 5x40}
      - {series: 'galgo_replication_leads_catalog{job="galgo"}', values: 1x40}
      - {series: 'galgo_replication_leaderless{job="galgo"}', values: 0x28 2 0x10}
      - {series: 'galgo_replication_nodes_down{job="galgo"}', values: 0x26 1x13}
      - {series: 'galgo_replication_under_replicated{job="galgo"}', values: 0x20 4x19}
      - {series: 'galgo_tiering_upload_lag_seconds{job="galgo"}', values: 60x40}
      - {series: 'galgo_tiering_cold_read_failures_total{job="galgo"}', values: 3x40}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 30m
        exp_samples: []

  - name: each alert fires for its fault
    interval: 1m
    input_series:
      - {series: 'up{job="galgo"}', values: 0x40}
      - {series: 'galgo_ready{job="galgo"}', values: 0x40}
      - {series: 'galgo_problems{job="galgo"}', values: 1x40}
      - {series: 'galgo_partitions_responsive{job="galgo"}', values: 0x40}
      - {series: 'galgo_module_healthy{module="auth.jwt",job="galgo"}', values: 0x40}
      - {series: 'galgo_disk_free_bytes{job="galgo"}', values: 5x40}
      - {series: 'galgo_disk_size_bytes{job="galgo"}', values: 100x40}
      - {series: 'galgo_kernel_refused_total{reason="disk_full",job="galgo"}', values: 0+1x40}
      - {series: 'galgo_kernel_sync_duration_seconds_bucket{le="0.25",job="galgo"}', values: 0+90x40}
      - {series: 'galgo_kernel_sync_duration_seconds_bucket{le="1",job="galgo"}', values: 0+100x40}
      - {series: 'galgo_kernel_sync_duration_seconds_bucket{le="+Inf",job="galgo"}', values: 0+100x40}
      - {series: 'galgo_request_errors_total{status="57",job="galgo"}', values: 0+1x40}
      - {series: 'galgo_limits_hit_total{limit="long_polls",job="galgo"}', values: 0+1x40}
      - {series: 'galgo_connections{job="galgo"}', values: 80x40}
      - {series: 'galgo_max_connections{job="galgo"}', values: 100x40}
      - {series: 'galgo_sessions{job="galgo"}', values: 95x40}
      - {series: 'galgo_max_sessions{job="galgo"}', values: 100x40}
      - {series: 'galgo_group_lag_messages{stream="s",topic="t",group="g",job="galgo"}', values: 20000+10x40}
      - {series: 'galgo_overtaken_messages_total{stream="s",topic="t",consumer="c",job="galgo"}', values: _x25 5x14}
      - {series: 'galgo_replication_leads_catalog{job="galgo"}', values: 0x40}
      - {series: 'galgo_replication_leaderless{job="galgo"}', values: 2x40}
      - {series: 'galgo_replication_nodes_down{job="galgo"}', values: 1x40}
      - {series: 'galgo_replication_under_replicated{job="galgo"}', values: 4x40}
      - {series: 'galgo_tiering_upload_lag_seconds{job="galgo"}', values: 0+60x40}
      - {series: 'galgo_tiering_cold_read_failures_total{job="galgo"}', values: 0+1x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GalgoDown"}', value: 1}
          - {labels: '{alertname="GalgoNotReady"}', value: 1}
          - {labels: '{alertname="GalgoHasProblems"}', value: 1}
          - {labels: '{alertname="GalgoModuleDegraded"}', value: 1}
          - {labels: '{alertname="GalgoDiskFilling"}', value: 1}
          - {labels: '{alertname="GalgoDiskFull"}', value: 1}
          - {labels: '{alertname="GalgoSlowSyncs"}', value: 1}
          - {labels: '{alertname="GalgoStalled"}', value: 1}
          - {labels: '{alertname="GalgoRequestsFailing"}', value: 1}
          - {labels: '{alertname="GalgoLimitHit"}', value: 1}
          - {labels: '{alertname="GalgoNearClientLimit"}', value: 1}
          - {labels: '{alertname="GalgoGroupFallingBehind"}', value: 1}
          - {labels: '{alertname="GalgoMessagesOvertaken"}', value: 1}
          - {labels: '{alertname="GalgoCatalogLeaderless"}', value: 1}
          - {labels: '{alertname="GalgoPartitionsLeaderless"}', value: 1}
          - {labels: '{alertname="GalgoNodeUnreachable"}', value: 1}
          - {labels: '{alertname="GalgoUnderReplicated"}', value: 1}
          - {labels: '{alertname="GalgoUploadsBehind"}', value: 1}
          - {labels: '{alertname="GalgoColdReadsFailing"}', value: 1}
