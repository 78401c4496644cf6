# Alert rules for the metrics that `collect` copies. See docs/monitoring.md.
groups:
  - name: prismfacet
    rules:
      - alert: PrismFacetDown
        expr: >-
          prismfacet_up == 0
          or time() - prismfacet_collected_time_seconds > 180
          or absent(prismfacet_up)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The mount does not answer, or its metrics no longer arrive.

      - alert: PrismFacetUnhealthy
        expr: prismfacet_healthy == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The mount has a problem, which `prismfacet status` names.

      - alert: PrismFacetRestartingOften
        expr: increase(prismfacet_daemon_restarts_total[15m]) > 3
        labels:
          severity: warning
        annotations:
          summary: The daemon keeps being replaced. `prismfacet status` has the last cause.
