# Prometheus alert rules. They expect the scrape job to be named tidemark.
groups:
  - name: tidemark
    rules:
      - alert: TidemarkDown
        expr: up{job="tidemark"} == 0 or absent(up{job="tidemark"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A tidemark process is not responding"
          description: "A process also exits when all its dimensions have failed. `tidemark status` shows the last error."
      - alert: TidemarkDimensionFailed
        expr: tidemark_state{state="failed"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dimension }} has stopped and needs operator action"
          description: "`tidemark status` shows the error and a hint. Restart the process afterwards."
      - alert: TidemarkDimensionWaiting
        expr: avg_over_time(tidemark_state{state="waiting"}[10m]) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dimension }} is waiting for a server or a lock"
          description: "It resumes automatically when the cause is resolved. The log and `tidemark status` show the cause."
      - alert: TidemarkStalled
        expr: >-
          min_over_time(tidemark_lag_messages[10m]) > 0
          and increase(tidemark_batch_duration_seconds_count[10m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dimension }} has a backlog but is not committing"
      - alert: TidemarkFallingBehind
        expr: tidemark_lag_messages > 100000 and deriv(tidemark_lag_messages[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dimension }} is {{ $value | humanize }} messages behind, and the lag is growing"
          description: "Messages that topic retention deletes before they are read will be missing from the history."
      - alert: TidemarkRejects
        expr: >-
          increase(tidemark_events_total{outcome="rejected"}[15m]) > 0
          or increase(tidemark_missing_values_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dimension }} has new rejects"
          description: "`tidemark rejects list` shows them."
