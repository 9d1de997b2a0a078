# promtool test rules monitoring/alerts-test.yml
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: late only when it lasts
    interval: 1m
    input_series:
      - series: punctual_queue_overdue_seconds{name="taskScheduler",instance="a"}
        values: 0 9 0 0 30+60x5
    alert_rule_test:
      - { eval_time: 3m, alertname: PunctualJobsLate, exp_alerts: [] }
      - eval_time: 7m
        alertname: PunctualJobsLate
        exp_alerts:
          - exp_labels: { severity: warning, name: taskScheduler, instance: a }
            exp_annotations:
              summary: Due tasks of taskScheduler on a wait for a thread. Its log says which jobs hold them.

  - name: one alert for all jobs whose store is down
    interval: 1m
    input_series:
      - series: punctual_store_down{job_name="Billing.charge",instance="a"}
        values: 0 1 0 1x5
      - series: punctual_store_down{job_name="Mail.send",instance="a"}
        values: 0 1 0 1x5
    alert_rule_test:
      - { eval_time: 2m, alertname: PunctualStoreDown, exp_alerts: [] }
      - eval_time: 5m
        alertname: PunctualStoreDown
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: Durable jobs on a cannot reach their database or their locks, so their runs wait.

  - name: stuck only when it lasts
    interval: 1m
    input_series:
      - series: punctual_stuck{job_name="PriceFeed.refresh",instance="a"}
        values: 0 1 0 0 1x5
    alert_rule_test:
      - { eval_time: 3m, alertname: PunctualJobStuck, exp_alerts: [] }
      - eval_time: 7m
        alertname: PunctualJobStuck
        exp_alerts:
          - exp_labels: { severity: warning, job_name: PriceFeed.refresh, instance: a }
            exp_annotations:
              summary: A run of PriceFeed.refresh on a does not end. Its log has the stack.

  - name: the first night that fails for good, once for all nodes and until it is repaired
    interval: 1m
    input_series:
      - series: punctual_failed{job_name="Billing.charge",instance="a"}
        values: 0 0 1 1 1 0
      - series: punctual_failed{job_name="Billing.charge",instance="b"}
        values: 0 0 1 1 1 0
      - series: punctual_failed{job_name="PriceFeed.refresh",instance="a"}
        values: 0 1 0 1 0 1
    alert_rule_test:
      - { eval_time: 1m, alertname: PunctualJobFailed, exp_alerts: [] }
      - eval_time: 4m
        alertname: PunctualJobFailed
        exp_alerts:
          - exp_labels: { severity: warning, job_name: Billing.charge }
            exp_annotations:
              summary: A slot of Billing.charge has failed for good. The punctual page has the cause, and can run it again.
      - { eval_time: 5m, alertname: PunctualJobFailed, exp_alerts: [] }

  - name: gaps until they are run or dismissed
    interval: 1m
    input_series:
      - series: punctual_gaps{job_name="Billing.charge",instance="a"}
        values: 0 3 3 2 0
    alert_rule_test:
      - eval_time: 3m
        alertname: PunctualJobHasGaps
        exp_alerts:
          - exp_labels: { severity: critical, job_name: Billing.charge }
            exp_annotations:
              summary: Billing.charge has 2 slots with no success. Run them or dismiss them on the punctual page.
      - { eval_time: 4m, alertname: PunctualJobHasGaps, exp_alerts: [] }

  - name: a slot that waits, once for all nodes and only after a while
    interval: 1m
    input_series:
      - series: punctual_overdue_seconds{job_name="invoices",instance="a"}
        values: 0+60x9 0
      - series: punctual_overdue_seconds{job_name="invoices",instance="b"}
        values: 0+60x9 0
    alert_rule_test:
      - { eval_time: 7m, alertname: PunctualJobOverdue, exp_alerts: [] }
      - eval_time: 8m
        alertname: PunctualJobOverdue
        exp_alerts:
          - exp_labels: { severity: warning, job_name: invoices }
            exp_annotations:
              summary: A slot of invoices has waited for over five minutes. The punctual page says for what.
      - { eval_time: 10m, alertname: PunctualJobOverdue, exp_alerts: [] }

  # From here on, hour 0 is a Friday's midnight. Friday's slot is at 10800, and Monday's at 270000.
  - name: a weekday job is quiet over the weekend, and not if Monday has no success
    interval: 1h
    input_series:
      - series: punctual_next_slot_seconds{job_name="Weekdays.run"}
        values: 10800x2 270000x71 356400x25
      - series: punctual_last_success_seconds{job_name="Weekdays.run"}
        values: 0x2 10860x97
      - series: punctual_repeating{job_name="Weekdays.run"}
        values: 1x100
    alert_rule_test:
      - { eval_time: 6h, alertname: PunctualJobNoRecentSuccess, exp_alerts: [] }
      - { eval_time: 30h, alertname: PunctualJobNoRecentSuccess, exp_alerts: [] }
      - { eval_time: 60h, alertname: PunctualJobNoRecentSuccess, exp_alerts: [] }
      - { eval_time: 76h, alertname: PunctualJobNoRecentSuccess, exp_alerts: [] }
      - eval_time: 4622m
        alertname: PunctualJobNoRecentSuccess
        exp_alerts:
          - exp_labels: { severity: warning, job_name: Weekdays.run }
            exp_annotations:
              summary: Weekdays.run was due over two hours ago, and has not succeeded since.

  - name: a monthly job is quiet after a restart, and so are a new one and one that runs once
    interval: 1h
    input_series:
      - series: punctual_next_slot_seconds{job_name="Monthly.run"}
        values: 10800x2 2689200x97
      - series: punctual_last_success_seconds{job_name="Monthly.run"}
        values: 0x2 10860x9 0x87
      - series: punctual_repeating{job_name="Monthly.run"}
        values: 1x100
      - series: punctual_next_slot_seconds{job_name="New.run"}
        values: _x20 2689200x80
      - series: punctual_last_success_seconds{job_name="New.run"}
        values: _x20 0x80
      - series: punctual_repeating{job_name="New.run"}
        values: _x20 1x80
      - series: punctual_next_slot_seconds{job_name="Cache.warm"}
        values: 0x100
      - series: punctual_last_success_seconds{job_name="Cache.warm"}
        values: 0x100
      - series: punctual_repeating{job_name="Cache.warm"}
        values: 0x100
    alert_rule_test:
      - { eval_time: 6h, alertname: PunctualJobNoRecentSuccess, exp_alerts: [] }
      - { eval_time: 24h, alertname: PunctualJobNoRecentSuccess, exp_alerts: [] }
      - { eval_time: 50h, alertname: PunctualJobNoRecentSuccess, exp_alerts: [] }
      - { eval_time: 99h, alertname: PunctualJobNoRecentSuccess, exp_alerts: [] }

  - name: a success on any node counts, a slot that passes in a downtime does not, and a job that is gone is left alone
    interval: 1h
    input_series:
      - series: punctual_next_slot_seconds{job_name="Elsewhere.run",instance="a"}
        values: 10800x2 97200x9
      - series: punctual_last_success_seconds{job_name="Elsewhere.run",instance="a"}
        values: 0x12
      - series: punctual_repeating{job_name="Elsewhere.run",instance="a"}
        values: 1x100
      - series: punctual_next_slot_seconds{job_name="Elsewhere.run",instance="b"}
        values: 10800x2 97200x9
      - series: punctual_last_success_seconds{job_name="Elsewhere.run",instance="b"}
        values: 0x2 10860x9
      - series: punctual_repeating{job_name="Elsewhere.run",instance="b"}
        values: 1x100
      - series: punctual_next_slot_seconds{job_name="Down.run"}
        values: 10800x1 _x2 97200x8
      - series: punctual_last_success_seconds{job_name="Down.run"}
        values: 0x1 _x2 0x8
      - series: punctual_repeating{job_name="Down.run"}
        values: 1x1 _x2 1x8
      - series: punctual_next_slot_seconds{job_name="Gone.run"}
        values: 10800x1
      - series: punctual_last_success_seconds{job_name="Gone.run"}
        values: 0x1
      - series: punctual_repeating{job_name="Gone.run"}
        values: 1x1
    alert_rule_test:
      - eval_time: 6h
        alertname: PunctualJobNoRecentSuccess
        exp_alerts:
          - exp_labels: { severity: warning, job_name: Down.run }
            exp_annotations:
              summary: Down.run was due over two hours ago, and has not succeeded since.

  - name: environments stay apart, also behind a gateway that is scraped without honor_labels
    interval: 1h
    input_series:
      - series: punctual_next_slot_seconds{namespace="staging",job="shop",job_name="Sync.run"}
        values: 3600+3600x12
      - series: punctual_last_success_seconds{namespace="staging",job="shop",job_name="Sync.run"}
        values: 60+3600x12
      - series: punctual_repeating{namespace="staging",job="shop",job_name="Sync.run"}
        values: 1x100
      - series: punctual_next_slot_seconds{namespace="production",job="shop",job_name="Sync.run"}
        values: 3600+3600x12
      - series: punctual_last_success_seconds{namespace="production",job="shop",job_name="Sync.run"}
        values: 0x12
      - series: punctual_repeating{namespace="production",job="shop",job_name="Sync.run"}
        values: 1x100
      - series: punctual_next_slot_seconds{job="gateway",exported_job="shop",job_name="Sync.run"}
        values: 3600+3600x12
      - series: punctual_last_success_seconds{job="gateway",exported_job="shop",job_name="Sync.run"}
        values: 60+3600x12
      - series: punctual_repeating{job="gateway",exported_job="shop",job_name="Sync.run"}
        values: 1x100
      - series: punctual_next_slot_seconds{job="gateway",exported_job="depot",job_name="Sync.run"}
        values: 3600+3600x12
      - series: punctual_last_success_seconds{job="gateway",exported_job="depot",job_name="Sync.run"}
        values: 0x12
      - series: punctual_repeating{job="gateway",exported_job="depot",job_name="Sync.run"}
        values: 1x100
    alert_rule_test:
      - eval_time: 362m
        alertname: PunctualJobNoRecentSuccess
        exp_alerts:
          - exp_labels: { severity: warning, namespace: production, job: shop, job_name: Sync.run }
            exp_annotations:
              summary: Sync.run was due over two hours ago, and has not succeeded since.
          - exp_labels: { severity: warning, job: gateway, exported_job: depot, job_name: Sync.run }
            exp_annotations:
              summary: Sync.run was due over two hours ago, and has not succeeded since.
