groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: up{job=~"weir.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: WeirNotReady
        expr: weir_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready. Its /readyz says why."

      - alert: WeirLosesAcknowledgedMessages
        expr: sum by (job, cause) (increase(weir_messages_dropped_total{cause=~"backlog_.*"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Backlogs lose messages. Run: weir ctl drops --cause {{ $labels.cause }}"

      - alert: WeirSubscribersTooSlow
        expr: sum by (job) (rate(weir_messages_dropped_total{cause="queue_full"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Subscribers do not keep up. Run: weir ctl drops --cause queue_full"

      - alert: WeirBacklogNearBudget
        expr: sum by (job) (weir_backlog_bytes) / (sum by (job) (weir_backlog_budget_bytes) > 0) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Backlogs hold {{ $value | humanizePercentage }} of their budget, beyond which messages are dropped."

      - alert: WeirStorageSlow
        expr: histogram_quantile(0.99, rate(weir_store_latency_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Publishers on {{ $labels.instance }} wait up to {{ $value | humanizeDuration }} for storage."

      - alert: WeirDispatchBehind
        expr: weir_dispatch_lag_seconds > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Dispatch on {{ $labels.instance }} is {{ $value | humanizeDuration }} behind."

      - alert: WeirDescriptorsRunningOut
        expr: weir_process_open_fds / weir_process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will soon refuse clients. Raise its limit on open files."

      - alert: WeirExtensionFailing
        expr: weir_extension_healthy == 0 or sum without (hook) (rate(weir_extension_failures_total[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.extension }} fails on {{ $labels.instance }}. Run: weir ctl extensions list"

      - alert: WeirIntegrationBehind
        expr: max by (job, integration) (weir_integration_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.integration }} is {{ $value | humanizeDuration }} behind."

      - alert: WeirDeadLetters
        expr: max by (job, integration) (weir_integration_dead_letters) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A sink has rejected messages. Run: weir ctl dead-letters list {{ $labels.integration }}"
