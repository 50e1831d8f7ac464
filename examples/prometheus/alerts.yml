# Alert rules to start from. They take the scrape job to be called "hotrow".
# Figures from the stores are the same on every instance, so those rules take the max, and fire once.
groups:
  - name: hotrow
    rules:
      - alert: HotrowDown
        expr: up{job="hotrow"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the scraper's API key."

      - alert: HotrowStoreDown
        expr: hotrow_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach its {{ $labels.store }}."

      - alert: HotrowRequestsFail
        expr: |
          sum by (instance) (rate(hotrow_http_requests_total{route=~"/v1/.+", code=~"unavailable|overloaded|outcome_unknown"}[5m]))
            / sum by (instance) (rate(hotrow_http_requests_total{route=~"/v1/.+"}[5m])) > 0.01
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} answers {{ $value | humanizePercentage }} of requests with 503 or 504."

      - alert: HotrowSourceInTrouble
        expr: max by (source) (hotrow_trouble_seconds) > 30
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.source }} has been blocked or failing for {{ $value | humanizeDuration }}. The dashboard says why."

      - alert: HotrowBatchesSlow
        expr: histogram_quantile(0.99, sum by (source, le) (rate(hotrow_batch_duration_seconds_bucket[5m]))) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "One batch in 100 of {{ $labels.source }} takes over half a second. Look at its store."

      - alert: HotrowBackgroundTaskFails
        expr: max by (source, task) (hotrow_background_failing) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.task }} of {{ $labels.source }} keeps failing. The log has the cause."

      - alert: HotrowHoldsOverdue
        expr: max by (name) (hotrow_stock_overdue_holds) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Expired holds of {{ $labels.name }} keep their units. Look for a transaction that locks the row."

      - alert: HotrowCounterNotFlushed
        expr: |
          max by (name) (min_over_time(hotrow_flush_pending_keys[10m])) > 0
            and max by (name) (delta(hotrow_flush_pending_keys[10m])) > 10000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The counts of {{ $labels.name }} gather in Redis faster than they are flushed."

      - alert: HotrowCountsDeferred
        expr: max by (name) (hotrow_flush_deferred_rows) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Rows keep refusing counts of {{ $labels.name }}. hotrow_counter_deferred has the reasons."

      - alert: HotrowCountsDropped
        expr: max by (name) (increase(hotrow_flush_dropped_total[15m])) > 0
        labels: { severity: info }
        annotations:
          summary: "Counts of {{ $labels.name }} were dropped. The log has their keys."

      - alert: HotrowRelayBehind
        expr: max by (source, topic) (hotrow_relay_backlog_age_seconds) > 60
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Events of {{ $labels.source }} have waited over a minute for the topic {{ $labels.topic }}."

      - alert: HotrowIntakeBehind
        expr: sum by (source, topic) (hotrow_intake_lag_messages) > 10000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Orders in the topic {{ $labels.topic }} wait for {{ $labels.source }}."

      - alert: HotrowJobFailed
        expr: max by (name) (hotrow_job_last_run_succeeded) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The last run of {{ $labels.name }} did not succeed."

      - alert: HotrowJobLate
        expr: |
          time() - max by (name) (hotrow_job_next_tick_timestamp_seconds) > 300
            unless max by (name) (hotrow_job_running) == 1
        labels: { severity: warning }
        annotations:
          summary: "No instance has taken the tick of {{ $labels.name }} for five minutes."
