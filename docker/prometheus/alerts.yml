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

      # A client reports such steps afterwards, so a scrape seldom catches one as the latest.
      - alert: ProncPlantsActedAlone
        expr: |
          sum(increase(pronc_steps_total{source="fallback"}[10m])) > 0
            or sum(increase(pronc_late_actions_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Plants have taken steps on their fallback. The page's events say which."

      # The rise counts, not the total, or a year of savings would hide a bad week. Without a
      # measurement, even the low end of the estimate must rise.
      - alert: ProncWorseThanBaseline
        expr: |
          min by (session, basis) (
              delta(pronc_regret{comparator="baseline", basis="measured"}[30m])
            or on (session)
              delta(pronc_regret_bound{comparator="baseline", end="low"}[30m])
          )
          > on (session) group_left
          0.05 * max by (session) (
            abs(avg_over_time(pronc_cost[30m])) * delta(pronc_session_steps_total[30m])
          )
          and on (session) pronc_session_info{mode=~"learning|frozen"}
          and on (session) pronc_session_steps_total >= 1000
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.session }} keeps costing more than its baseline ({{ $labels.basis }})."

  - name: pronc-service
    rules:
      - alert: ProncServerDown
        expr: up{job="pronc"} == 0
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
