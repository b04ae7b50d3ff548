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
      - series: pronc_session_driver{session="oven", driver="learner"}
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
      - series: pronc_session_driver{session="oven", driver="learner"}
        values: 1x200
      - series: pronc_regret{session="oven", comparator="baseline", basis="measured"}
        values: 0+6x200
      - series: pronc_cost{session="kiln"}
        values: 10x200
      - series: pronc_session_steps_total{session="kiln"}
        values: 5000+60x200
      - series: pronc_session_info{session="kiln", mode="learning"}
        values: 1x200
      - series: pronc_session_driver{session="kiln", driver="learner"}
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
      - series: pronc_session_driver{session="oven", driver="learner"}
        values: 1x200
      - series: pronc_regret{session="oven", comparator="baseline", basis="measured"}
        values: 0+60x200
    alert_rule_test:
      - alertname: ProncWorseThanBaseline
        eval_time: 2h

  - name: A trial raises an alert only if its whole interval is a loss, and the learner still runs
    interval: 1m
    input_series:
      - series: pronc_step_saving_bound{session="oven", basis="measured", method="trial", end="high"}
        values: -0.1x99
      - series: pronc_session_info{session="oven", mode="learning"}
        values: 1x99
      - series: pronc_session_driver{session="oven", driver="learner"}
        values: 1x99
      - series: pronc_step_saving_bound{session="unclear", basis="measured", method="trial", end="high"}
        values: 0.1x99
      - series: pronc_session_info{session="unclear", mode="learning"}
        values: 1x99
      - series: pronc_session_driver{session="unclear", driver="learner"}
        values: 1x99
      - series: pronc_step_saving_bound{session="unclear", basis="measured", method="trial", end="low"}
        values: -5x99
      - series: pronc_step_saving_bound{session="shadowed", basis="measured", method="trial", end="high"}
        values: -0.1x99
      - series: pronc_session_info{session="shadowed", mode="shadow"}
        values: 1x99
      - series: pronc_session_driver{session="shadowed", driver="learner"}
        values: 1x99
      - series: pronc_step_saving_bound{session="left", basis="measured", method="trial", end="high"}
        values: -0.1x99
      - series: pronc_session_info{session="left", mode="learning"}
        values: 1x99
    alert_rule_test:
      - alertname: ProncWorseThanBaseline
        eval_time: 90m
        exp_alerts:
          - exp_labels: { severity: warning, session: oven, basis: measured }
            exp_annotations:
              summary: oven keeps costing more than its baseline (measured).

  - name: Each lasting condition raises one alert that names it, and a passing one raises none
    interval: 1m
    input_series:
      - series: pronc_session_condition{session="oven", kind="frozen", signal="top", instance="a"}
        values: 1x20
      - series: pronc_session_condition{session="oven", kind="frozen", signal="top", instance="b"}
        values: 1x20
      - series: pronc_session_condition{session="oven", kind="missing", signal="floor", instance="a"}
        values: 1x20
      - series: pronc_session_condition{session="oven", kind="wild", signal="door", instance="a"}
        values: _ _ 1 stale
      - series: pronc_session_condition{session="kiln", kind="stuck", signal="valve", instance="a"}
        values: 1x20
      - series: pronc_session_condition{session="kiln", kind="dead_meter"}
        values: 1x20
      - series: pronc_session_trouble{session="mill", kind="damaged"}
        values: 1x20
    alert_rule_test:
      - alertname: ProncSensorFault
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, session: oven, signal: top, kind: frozen }
            exp_annotations:
              summary: The reading of top on oven is frozen.
          - exp_labels: { severity: warning, session: oven, signal: floor, kind: missing }
            exp_annotations:
              summary: The reading of floor on oven is missing.
      - alertname: ProncActuatorFault
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, session: kiln, signal: valve, kind: stuck }
            exp_annotations:
              summary: valve on kiln does not answer its commands (stuck).
      - alertname: ProncLearningHindered
        eval_time: 10m
      - alertname: ProncLearningHindered
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, session: kiln, kind: dead_meter }
            exp_annotations:
              summary: kiln cannot learn or act as it should (dead_meter).
      - alertname: ProncSessionDamaged
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, session: mill }
            exp_annotations:
              summary: What is stored of mill cannot be read.

  - name: Time out of range and failed solves count by their share of the last hour
    interval: 1m
    input_series:
      - series: pronc_session_ranged_steps_total{session="house"}
        values: 9000+60x150
      - series: pronc_session_out_of_range_steps_total{session="house"}
        values: 0+30x150
      - series: pronc_session_steps_total{session="house"}
        values: 9000+60x150
      - series: pronc_session_solve_failures_total{session="house"}
        values: 0+6x150
      - series: pronc_session_ranged_steps_total{session="hall"}
        values: 9000+60x150
      - series: pronc_session_out_of_range_steps_total{session="hall"}
        values: 8000+6x150
      - series: pronc_session_steps_total{session="hall"}
        values: 9000+60x150
      - series: pronc_session_solve_failures_total{session="hall"}
        values: 8000+1x150
    alert_rule_test:
      - alertname: ProncOutOfRange
        eval_time: 30m
      - alertname: ProncOutOfRange
        eval_time: 2h
        exp_alerts:
          - exp_labels: { severity: warning, session: house }
            exp_annotations:
              summary: house is outside its operating range 50% of the time.
      - alertname: ProncPlansFailing
        eval_time: 2h
        exp_alerts:
          - exp_labels: { severity: warning, session: house }
            exp_annotations:
              summary: Over 5% of the plans of house cannot be solved, so its baseline acts.

  - name: A certificate raises an alert 60 days before it expires
    interval: 1m
    input_series:
      - series: pronc_certificate_expiry_timestamp_seconds{instance="a"}
        values: 5097600x2
      - series: pronc_certificate_expiry_timestamp_seconds{instance="b"}
        values: 5270400x2
    alert_rule_test:
      - alertname: ProncCertificateExpiring
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: The certificate of a expires within 60 days, and no plant can then connect.

  - name: A replica whose name has gone raises an alert
    interval: 1m
    input_series:
      - series: up{job="pronc", instance="a"}
        values: 1 1 stale
    alert_rule_test:
      - alertname: ProncServerDown
        eval_time: 1m
      - alertname: ProncServerDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, job: pronc, instance: a }
            exp_annotations:
              summary: a cannot be scraped, so its plants are unwatched.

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
