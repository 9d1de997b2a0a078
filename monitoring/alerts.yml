# Prometheus keeps the label "job" for its scrape job, and stores Punctual's as "exported_job".
# If you scrape with honor_labels, replace exported_job with job.
groups:
  - name: punctual
    rules:
      - alert: PunctualJobsLate
        expr: punctual_queue_overdue_seconds > 5
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Due tasks of {{ $labels.name }} on {{ $labels.instance }} wait for a thread. Its log says which jobs hold them.

      - alert: PunctualJobStuck
        expr: punctual_stuck == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A run of {{ $labels.exported_job }} on {{ $labels.instance }} does not end. Its log has the stack.

      - alert: PunctualJobKeepsFailing
        expr: punctual_consecutive_failures >= 3
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.exported_job }} has failed {{ $value }} times in a row on {{ $labels.instance }}. The punctual endpoint has the cause."

      # Suits jobs that run at least daily. It looks at all instances and across restarts, since the
      # gauge starts at 0 and only one node runs a once-per-cluster job. A job that is new or gone is left out.
      - alert: PunctualJobNoRecentSuccess
        expr: |
          time() - max by (job, exported_job) (max_over_time(punctual_last_success_seconds[26h])) > 26 * 3600
          and max by (job, exported_job) (punctual_last_success_seconds)
          and max by (job, exported_job) (punctual_last_success_seconds offset 26h)
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.exported_job }} has not succeeded in 26 hours."
