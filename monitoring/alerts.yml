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
          summary: A run of {{ $labels.job_name }} on {{ $labels.instance }} does not end. Its log has the stack.

      # It fires once a slot has had its last attempt, and ends when that slot or a later one succeeds.
      - alert: PunctualJobFailed
        expr: max without (instance, pod) (punctual_failed) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A slot of {{ $labels.job_name }} has failed for good. The punctual page has the cause, and can run it again.

      - alert: PunctualJobHasGaps
        expr: max without (instance, pod) (punctual_gaps) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }} has {{ $value }} slots with no success. Run them or dismiss them on the punctual page."

      - alert: PunctualStoreDown
        expr: count without (job_name, name) (punctual_store_down == 1)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Durable jobs on {{ $labels.instance }} cannot reach their database or their locks, so their runs wait.

      # Suits jobs that run at least daily. It looks at all instances and across restarts, since the
      # gauge starts at 0 and only one node runs a once-per-cluster job. A job that is new, is gone or
      # runs only once is left out. Add any other label that tells your environments apart.
      - alert: PunctualJobNoRecentSuccess
        expr: |
          time() - max by (cluster, namespace, job, exported_namespace, exported_job, job_name)
            (max_over_time(punctual_last_success_seconds[26h])) > 26 * 3600
          and max by (cluster, namespace, job, exported_namespace, exported_job, job_name)
            (punctual_repeating) == 1
          and max by (cluster, namespace, job, exported_namespace, exported_job, job_name)
            (punctual_repeating offset 26h)
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }} has not succeeded in 26 hours."
