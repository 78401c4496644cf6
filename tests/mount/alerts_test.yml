# Cases for `promtool test rules`. The series have one value a minute.
rule_files: [../../contrib/prometheus/alerts.yml]
tests:
  - name: a sound mount with one upgrade raises nothing
    interval: 1m
    input_series:
      - {series: prismfacet_up, values: 1x20}
      - {series: prismfacet_collected_time_seconds, values: 0+60x20}
      - {series: prismfacet_healthy, values: 1x20}
      - {series: prismfacet_daemon_restarts_total, values: 0x10 1x9}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: each host's trouble raises its alert
    interval: 1m
    input_series:
      - {series: 'prismfacet_up{instance="dead"}', values: 1x10 0x9}
      - {series: 'prismfacet_up{instance="stale"}', values: 1x20}
      - {series: 'prismfacet_collected_time_seconds{instance="stale"}', values: 0x20}
      - {series: 'prismfacet_healthy{instance="ill"}', values: 1x10 0x9}
      - {series: 'prismfacet_daemon_restarts_total{instance="crashing"}', values: 0+1x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PrismFacetDown", instance="dead"}', value: 1}
          - {labels: '{alertname="PrismFacetDown", instance="stale"}', value: 1}
          - {labels: '{alertname="PrismFacetUnhealthy", instance="ill"}', value: 1}
          - {labels: '{alertname="PrismFacetRestartingOften", instance="crashing"}', value: 1}

  - name: no metrics at all count as down
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="PrismFacetDown"}', value: 1}
