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

      # Whatever it waits for: a thread, its group, its cap, the job that it comes after, or its own run.
      - alert: PunctualJobOverdue
        expr: max without (instance, pod) (punctual_overdue_seconds) > 300
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A slot of {{ $labels.job_name }} has waited for over five minutes. The punctual page says for what.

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

      # The slot that was next three hours ago is now over two hours old, and no instance has had a
      # success since. So it follows each job's own schedule, also through restarts and downtime.
      # For a job that runs seldom, it lasts an hour. Add any other label that tells your
      # environments apart.
      - alert: PunctualJobNoRecentSuccess
        expr: |
          (max by (cluster, namespace, job, exported_namespace, exported_job, job_name)
            (last_over_time(punctual_next_slot_seconds[1d] offset 3h)) < time() - 2 * 3600)
          > max by (cluster, namespace, job, exported_namespace, exported_job, job_name)
            (max_over_time(punctual_last_success_seconds[28h]))
          and max by (cluster, namespace, job, exported_namespace, exported_job, job_name)
            (punctual_repeating) == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }} was due over two hours ago, and has not succeeded since."
