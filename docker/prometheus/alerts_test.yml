# promtool test rules docker/prometheus/alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: A plant outside its limits raises one alert at once, however many replicas see it
    interval: 1m
    input_series:
      - series: pronc_session_trouble{session="oven", kind="outside_limits", instance="a"}
        values: _ 1 1 stale
      - series: pronc_session_trouble{session="oven", kind="outside_limits", instance="b"}
        values: _ 1 1 stale
    alert_rule_test:
      - alertname: ProncOutsideLimits
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, session: oven }
            exp_annotations:
              summary: An output of oven is beyond an alarm limit.
      - alertname: ProncOutsideLimits
        eval_time: 4m

  - name: Silence and fallback raise alerts once they last
    interval: 1m
    input_series:
      - series: pronc_session_trouble{session="oven", kind="silent", instance="a"}
        values: 1x5
      - series: pronc_session_trouble{session="kiln", kind="fallback", instance="a"}
        values: 1x5
    alert_rule_test:
      - alertname: ProncPlantSilent
        eval_time: 0m
      - alertname: ProncPlantSilent
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, session: oven }
            exp_annotations:
              summary: oven has stopped sending steps, and did not leave.
      - alertname: ProncOnFallback
        eval_time: 0m
      - alertname: ProncOnFallback
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, session: kiln }
            exp_annotations:
              summary: kiln runs on its fallback or its safe values.

  - name: Steps taken alone raise an alert when they are reported
    interval: 1m
    input_series:
      - series: pronc_steps_total{source="fallback"}
        values: 0x5 12x20
      - series: pronc_steps_total{source="learner"}
        values: 0+60x25
    alert_rule_test:
      - alertname: ProncPlantsActedAlone
        eval_time: 5m
      - alertname: ProncPlantsActedAlone
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Plants have taken steps on their fallback. The page's events say which.
      - alertname: ProncPlantsActedAlone
        eval_time: 20m

  - name: Measured regret that keeps rising raises an alert, even after large savings
    interval: 1m
    input_series:
      - series: pronc_cost{session="oven"}
        values: 10x200
      - series: pronc_session_steps_total{session="oven"}
        values: 5000+60x200
      - series: pronc_session_info{session="oven", mode="learning"}
        values: 1x200
      - series: pronc_regret{session="oven", comparator="baseline", basis="measured"}
        values: -90000+60x200
    alert_rule_test:
      - alertname: ProncWorseThanBaseline
        eval_time: 30m
      - alertname: ProncWorseThanBaseline
        eval_time: 2h
        exp_alerts:
          - exp_labels: { severity: warning, session: oven, basis: measured }
            exp_annotations:
              summary: oven keeps costing more than its baseline (measured).

  - name: A slight rise and one bad moment raise none
    interval: 1m
    input_series:
      - series: pronc_cost{session="oven"}
        values: 10x200
      - series: pronc_session_steps_total{session="oven"}
        values: 5000+60x200
      - series: pronc_session_info{session="oven", mode="learning"}
        values: 1x200
      - series: pronc_regret{session="oven", comparator="baseline", basis="measured"}
        values: 0+6x200
      - series: pronc_cost{session="kiln"}
        values: 10x200
      - series: pronc_session_steps_total{session="kiln"}
        values: 5000+60x200
      - series: pronc_session_info{session="kiln", mode="learning"}
        values: 1x200
      - series: pronc_regret{session="kiln", comparator="baseline", basis="measured"}
        values: 0x50 9000x150
    alert_rule_test:
      - alertname: ProncWorseThanBaseline
        eval_time: 2h

  - name: The learner is not blamed for manual mode
    interval: 1m
    input_series:
      - series: pronc_cost{session="oven"}
        values: 10x200
      - series: pronc_session_steps_total{session="oven"}
        values: 5000+60x200
      - series: pronc_session_info{session="oven", mode="manual"}
        values: 1x200
      - series: pronc_regret{session="oven", comparator="baseline", basis="measured"}
        values: 0+60x200
    alert_rule_test:
      - alertname: ProncWorseThanBaseline
        eval_time: 2h

  - name: An estimate raises an alert only if the low end of its interval rises
    interval: 1m
    input_series:
      - series: pronc_cost{session="oven"}
        values: 10x200
      - series: pronc_session_steps_total{session="oven"}
        values: 5000+60x200
      - series: pronc_session_info{session="oven", mode="learning"}
        values: 1x200
      - series: pronc_regret_bound{session="oven", comparator="baseline", basis="estimated", end="low"}
        values: 0+60x200
      - series: pronc_cost{session="kiln"}
        values: 10x200
      - series: pronc_session_steps_total{session="kiln"}
        values: 5000+60x200
      - series: pronc_session_info{session="kiln", mode="learning"}
        values: 1x200
      - series: pronc_regret{session="kiln", comparator="baseline", basis="estimated"}
        values: 0+60x200
      - series: pronc_regret_bound{session="kiln", comparator="baseline", basis="estimated", end="low"}
        values: 0-60x200
    alert_rule_test:
      - alertname: ProncWorseThanBaseline
        eval_time: 2h
        exp_alerts:
          - exp_labels: { severity: warning, session: oven, basis: estimated }
            exp_annotations:
              summary: oven keeps costing more than its baseline (estimated).

  - name: A server that cannot be scraped raises an alert
    interval: 1m
    input_series:
      - series: up{job="pronc", instance="a"}
        values: 1 0x5
      - series: up{job="pronc", instance="b"}
        values: 1x6
    alert_rule_test:
      - alertname: ProncServerDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, job: pronc, instance: a }
            exp_annotations:
              summary: a cannot be scraped, so its plants are unwatched.

  - name: A store that fails to write or to answer raises an alert
    interval: 1m
    input_series:
      - series: pronc_store_failures_total{instance="a"}
        values: 0+3x10
      - series: pronc_store_up{instance="a"}
        values: 1x10
      - series: pronc_store_up{instance="b"}
        values: 0x10
      - series: pronc_store_failures_total{instance="c"}
        values: 7x10
      - series: pronc_store_up{instance="c"}
        values: 1x10
    alert_rule_test:
      - alertname: ProncStoreFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: The store of a fails, and a step not stored is not answered.
          - exp_labels: { severity: critical, instance: b }
            exp_annotations:
              summary: The store of b fails, and a step not stored is not answered.

  - name: Two slow steps in a hundred raise an alert, and two in a thousand do not
    interval: 1m
    input_series:
      - series: pronc_step_duration_seconds_bucket{instance="a", le="0.02"}
        values: 0+980x20
      - series: pronc_step_duration_seconds_bucket{instance="a", le="0.05"}
        values: 0+1000x20
      - series: pronc_step_duration_seconds_bucket{instance="a", le="+Inf"}
        values: 0+1000x20
      - series: pronc_step_duration_seconds_bucket{instance="b", le="0.02"}
        values: 0+998x20
      - series: pronc_step_duration_seconds_bucket{instance="b", le="0.05"}
        values: 0+1000x20
      - series: pronc_step_duration_seconds_bucket{instance="b", le="+Inf"}
        values: 0+1000x20
    alert_rule_test:
      - alertname: ProncSlowSteps
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: Over 1% of the steps on a take more than 20 ms.

  - name: A learner's numerical failure raises an alert
    interval: 1m
    input_series:
      - series: pronc_learner_failures_total{instance="a"}
        values: 0x5 1x5
    alert_rule_test:
      - alertname: ProncLearnerFailing
        eval_time: 5m
      - alertname: ProncLearnerFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: A learner on a failed, and went back to its last good state.
