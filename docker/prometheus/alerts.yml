# Every replica reports every session, so each rule about a session merges the replicas' series.
groups:
  - name: pronc-plants
    rules:
      - alert: ProncOutsideLimits
        expr: max by (session) (pronc_session_trouble{kind="outside_limits"})
        labels: { severity: critical }
        annotations:
          summary: "An output of {{ $labels.session }} is beyond an alarm limit."

      - alert: ProncPlantSilent
        expr: max by (session) (pronc_session_trouble{kind="silent"})
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.session }} has stopped sending steps, and did not leave."

      - alert: ProncOnFallback
        expr: max by (session) (pronc_session_trouble{kind="fallback"})
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.session }} runs on its fallback or its safe values."

      - alert: ProncSensorFault
        expr: |
          max by (session, signal, kind) (
            pronc_session_condition{kind=~"frozen|missing|flapping|wild"}
          )
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The reading of {{ $labels.signal }} on {{ $labels.session }} is {{ $labels.kind }}."

      - alert: ProncActuatorFault
        expr: |
          max by (session, signal, kind) (
            pronc_session_condition{kind=~"unresponsive|stuck|not_following"}
          )
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.signal }} on {{ $labels.session }} does not answer its commands ({{ $labels.kind }})."

      - alert: ProncLearningHindered
        expr: |
          max by (session, kind) (
            pronc_session_condition{kind=~"dead_meter|no_baseline|irregular|overridden"}
          )
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.session }} cannot learn or act as it should ({{ $labels.kind }})."

      - alert: ProncSessionDamaged
        expr: max by (session) (pronc_session_trouble{kind="damaged"})
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "What is stored of {{ $labels.session }} cannot be read."

      # A count can fall a little when a session moves, which `increase` would take for a restart.
      - alert: ProncOutOfRange
        expr: |
          max by (session) (
            delta(pronc_session_out_of_range_steps_total[1h])
              / (delta(pronc_session_ranged_steps_total[1h]) > 0)
          ) > 0.25
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.session }} is outside its operating range {{ $value | humanizePercentage }} of the time."

      - alert: ProncPlansFailing
        expr: |
          max by (session) (
            delta(pronc_session_solve_failures_total[1h]) / (delta(pronc_session_steps_total[1h]) > 0)
          ) > 0.05
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Over 5% of the plans of {{ $labels.session }} cannot be solved, so its baseline acts."

      # A client reports such steps afterwards, so a scrape seldom catches one as the latest.
      - alert: ProncPlantsActedAlone
        expr: |
          sum(increase(pronc_steps_total{source="fallback"}[10m])) > 0
            or sum(increase(pronc_late_actions_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Plants have taken steps on their fallback. The page's events say which."

      # A trial counts if its whole interval is a loss. Of a regret that the plant measures, the
      # rise counts and not the total, or a year of savings would hide a bad week.
      - alert: ProncWorseThanBaseline
        expr: |
          (
            max by (session, basis) (pronc_step_saving_bound{end="high"}) < 0
            or
              min by (session, basis) (delta(pronc_regret{comparator="baseline"}[30m]))
              > on (session) group_left
              0.05 * max by (session) (
                abs(avg_over_time(pronc_cost[30m])) * delta(pronc_session_steps_total[30m])
              )
              and on (session) pronc_session_steps_total >= 1000
          )
          and on (session) pronc_session_info{mode=~"learning|frozen"}
          and on (session) pronc_session_driver
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.session }} keeps costing more than its baseline ({{ $labels.basis }})."

  - name: pronc-service
    rules:
      # A replica that is found by DNS loses its name, and with it its `up`, when it dies.
      - alert: ProncServerDown
        expr: up{job="pronc"} == 0 or (last_over_time(up{job="pronc"}[1d]) unless up{job="pronc"})
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped, so its plants are unwatched."

      - alert: ProncStoreFailing
        expr: max by (instance) (increase(pronc_store_failures_total[2m]) > 0 or pronc_store_up == 0)
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "The store of {{ $labels.instance }} fails, and a step not stored is not answered."

      - alert: ProncSlowSteps
        expr: |
          histogram_quantile(
            0.99, sum by (instance, le) (rate(pronc_step_duration_seconds_bucket[5m]))
          ) > 0.02
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of the steps on {{ $labels.instance }} take more than 20 ms."

      - alert: ProncLearnerFailing
        expr: sum by (instance) (increase(pronc_learner_failures_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A learner on {{ $labels.instance }} failed, and went back to its last good state."

      - alert: ProncCertificateExpiring
        expr: min by (instance) (pronc_certificate_expiry_timestamp_seconds) - time() < 60 * 86400
        labels: { severity: warning }
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within 60 days, and no plant can then connect."
