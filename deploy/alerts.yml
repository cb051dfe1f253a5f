# Prometheus rules. They take one scrape job to be one deployment.
groups:
  - name: clickwake
    rules:
      - alert: ClickwakeDown
        expr: absent(clickwake_ready)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker answers
          description: Nothing is scored or counted. A worker that refuses to start says why in its log's last line.

      - alert: ClickwakeWorkerNotReady
        expr: avg_over_time(clickwake_ready[5m]) < 0.5
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready"
          description: It is restoring, or cannot reach the broker. Its /readyz names the partitions that wait.

      - alert: ClickwakeWorkerRestarting
        expr: changes(process_start_time_seconds[30m]) > 3 and on (job, instance) count_over_time(clickwake_ready[30m])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting"
          description: Look for a full disk or the memory limit.

      - alert: ClickwakeFallingBehind
        expr: |
          sum by (job) (clickwake_lag{role="router"}) > 100000
          and sum by (job) (deriv(clickwake_lag{role="router"}[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} input messages wait, and more arrive than are read"
          description: Add workers, up to the number of shards.

      - alert: ClickwakeClockBehind
        expr: |
          max by (job) (clickwake_watermark_delay_seconds) > 900
          and sum by (job) (rate(clickwake_events_total[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Sessions close {{ $value | humanizeDuration }} late"
          description: Events arrive, but old ones, or one input partition holds back the others.

      - alert: ClickwakeNoEvents
        expr: sum by (job) (rate(clickwake_events_total[30m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: No event was accepted for an hour
          description: The producers have stopped, or all that they send is rejected or skipped.

      - alert: ClickwakeRejectingEvents
        expr: |
          sum by (job, reason) (rate(clickwake_rejected_total[10m]))
          > on (job) group_left 0.01 * sum by (job) (rate(clickwake_events_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than one message for each 100 events is rejected as {{ $labels.reason }}"
          description: The rejected topic holds each message with its origin.

      - alert: ClickwakeSlowCommits
        expr: |
          sum by (job, instance) (rate(clickwake_commit_seconds_sum[5m]))
          / sum by (job, instance) (rate(clickwake_commit_seconds_count[5m])) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A commit on {{ $labels.instance }} takes {{ $value | humanizeDuration }}"
          description: The broker or the state volume is slow, or the worker is short of CPU.

      - alert: ClickwakeBuysMissSessions
        expr: max by (job) (clickwake_missed_buys_ratio) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of buys come after their session has closed"
          description: The order feed lags. `clickwake status` names the --buy-delay to set.

      - alert: ClickwakeModelStale
        expr: max by (job) (clickwake_model_age_seconds) > 30 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The purchase model is {{ $value | humanizeDuration }} old"
          description: Check that buys still arrive, and in time for their sessions.
