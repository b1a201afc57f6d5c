groups:
  - name: galgo-node
    rules:
      - alert: GalgoDown
        expr: up{job=~"galgo.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
      - alert: GalgoNotReady
        expr: galgo_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready; its /readyz says why."
      - alert: GalgoHasProblems
        expr: galgo_problems > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} needs an operator; galgo status says why."
      - alert: GalgoModuleDegraded
        expr: galgo_module_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.module }} is degraded on {{ $labels.instance }}."
      - alert: GalgoDiskFilling
        expr: galgo_disk_free_bytes / galgo_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has under a tenth of its disk left."
      - alert: GalgoDiskFull
        expr: increase(galgo_kernel_refused_total{reason="disk_full"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses writes, as its disk is full."
      - alert: GalgoSlowSyncs
        expr: histogram_quantile(0.99, rate(galgo_kernel_sync_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One sync in a hundred takes over 0.5 s on {{ $labels.instance }}."
      - alert: GalgoStalled
        expr: galgo_partitions_responsive == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Partitions on {{ $labels.instance }} do not answer; its disk may have stalled."
      - alert: GalgoRequestsFailing
        expr: rate(galgo_request_errors_total{status=~"1|57|4011"}[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Requests keep failing with status {{ $labels.status }} on {{ $labels.instance }}."
      - alert: GalgoLimitHit
        # Any port scan causes the two that are left out.
        expr: rate(galgo_limits_hit_total{limit!~"frame|login_time"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Clients keep running into the limit {{ $labels.limit }} on {{ $labels.instance }}."
      - alert: GalgoNearClientLimit
        expr: galgo_connections / galgo_max_connections > 0.9 or galgo_sessions / galgo_max_sessions > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used nine tenths of its connections or sessions."

  - name: galgo-consumers
    rules:
      - alert: GalgoGroupFallingBehind
        expr: |
          sum by (job, stream, topic, group) (galgo_group_lag_messages) > 10000
          and sum by (job, stream, topic, group) (galgo_group_lag_messages)
            >= sum by (job, stream, topic, group) (galgo_group_lag_messages offset 10m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is behind on {{ $labels.stream }}/{{ $labels.topic }}, and not catching up."
      - alert: GalgoMessagesOvertaken
        # A consumer's series begins with its first loss, which increase does not see.
        expr: |
          increase(galgo_overtaken_messages_total[10m]) > 0
          or (galgo_overtaken_messages_total > 0 unless galgo_overtaken_messages_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "Retention dropped messages of {{ $labels.stream }}/{{ $labels.topic }} that {{ $labels.consumer }} had not read."

  - name: galgo-cluster
    rules:
      - alert: GalgoCatalogLeaderless
        expr: max by (job) (galgo_replication_leads_catalog) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node leads the catalog, so logins and changes fail."
      - alert: GalgoPartitionsLeaderless
        expr: max by (job) (galgo_replication_leaderless) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Some partitions have no leader, and serve nobody."
      - alert: GalgoNodeUnreachable
        expr: galgo_replication_nodes_down > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach every other node."
      - alert: GalgoUnderReplicated
        expr: sum by (job) (galgo_replication_under_replicated) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Some partitions have a replica that is down or behind."

  - name: galgo-tiering
    rules:
      - alert: GalgoUploadsBehind
        expr: galgo_tiering_upload_lag_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A sealed segment on {{ $labels.instance }} has waited over 15 minutes for its upload."
      - alert: GalgoColdReadsFailing
        expr: rate(galgo_tiering_cold_read_failures_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read from the object store."
