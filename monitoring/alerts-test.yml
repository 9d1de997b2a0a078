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

  - name: no recent success on any node, in spite of restarts
    interval: 1h
    input_series:
      - series: punctual_last_success_seconds{job="shop",job_name="Never.run",instance="a"}
        values: 0x40
      - series: punctual_last_success_seconds{job="shop",job_name="Stopped.run",instance="a"}
        values: 0 3600x39
      - series: punctual_last_success_seconds{job="shop",job_name="Elsewhere.run",instance="a"}
        values: 0x40
      - series: punctual_last_success_seconds{job="shop",job_name="Elsewhere.run",instance="b"}
        values: 0+3600x40
      - series: punctual_last_success_seconds{job="shop",job_name="Restarted.run",instance="a"}
        values: 0+3600x20 0x19
      - series: punctual_last_success_seconds{job="shop",job_name="New.run",instance="a"}
        values: _x20 0x20
      - series: punctual_last_success_seconds{job="shop",job_name="Gone.run",instance="a"}
        values: 0x20
      - series: punctual_repeating{job="shop",job_name="Never.run",instance="a"}
        values: 1x40
      - series: punctual_repeating{job="shop",job_name="Stopped.run",instance="a"}
        values: 1x40
      - series: punctual_repeating{job="shop",job_name="Elsewhere.run",instance="a"}
        values: 1x40
      - series: punctual_repeating{job="shop",job_name="Restarted.run",instance="a"}
        values: 1x40
      - series: punctual_repeating{job="shop",job_name="New.run",instance="a"}
        values: _x20 1x20
      - series: punctual_repeating{job="shop",job_name="Gone.run",instance="a"}
        values: 1x20
    alert_rule_test:
      - { eval_time: 25h, alertname: PunctualJobNoRecentSuccess, exp_alerts: [] }
      - eval_time: 30h
        alertname: PunctualJobNoRecentSuccess
        exp_alerts:
          - exp_labels: { severity: warning, job: shop, job_name: Never.run }
            exp_annotations:
              summary: Never.run has not succeeded in 26 hours.
          - exp_labels: { severity: warning, job: shop, job_name: Stopped.run }
            exp_annotations:
              summary: Stopped.run has not succeeded in 26 hours.

  - name: staging does not hide production, and a job that runs once is left alone
    interval: 1h
    input_series:
      - series: punctual_last_success_seconds{namespace="staging",job="shop",job_name="Billing.run"}
        values: 0+3600x40
      - series: punctual_last_success_seconds{namespace="production",job="shop",job_name="Billing.run"}
        values: 0x40
      - series: punctual_last_success_seconds{namespace="production",job="shop",job_name="Cache.warm"}
        values: 60x40
      - series: punctual_repeating{namespace="staging",job="shop",job_name="Billing.run"}
        values: 1x40
      - series: punctual_repeating{namespace="production",job="shop",job_name="Billing.run"}
        values: 1x40
      - series: punctual_repeating{namespace="production",job="shop",job_name="Cache.warm"}
        values: 0x40
    alert_rule_test:
      - eval_time: 30h
        alertname: PunctualJobNoRecentSuccess
        exp_alerts:
          - exp_labels: { severity: warning, namespace: production, job: shop, job_name: Billing.run }
            exp_annotations:
              summary: Billing.run has not succeeded in 26 hours.

  - name: applications stay apart behind a gateway that is scraped without honor_labels
    interval: 1h
    input_series:
      - series: punctual_last_success_seconds{job="gateway",exported_job="shop",job_name="Sync.run"}
        values: 0+3600x40
      - series: punctual_last_success_seconds{job="gateway",exported_job="depot",job_name="Sync.run"}
        values: 0x40
      - series: punctual_repeating{job="gateway",exported_job="shop",job_name="Sync.run"}
        values: 1x40
      - series: punctual_repeating{job="gateway",exported_job="depot",job_name="Sync.run"}
        values: 1x40
    alert_rule_test:
      - eval_time: 30h
        alertname: PunctualJobNoRecentSuccess
        exp_alerts:
          - exp_labels: { severity: warning, job: gateway, exported_job: depot, job_name: Sync.run }
            exp_annotations:
              summary: Sync.run has not succeeded in 26 hours.
