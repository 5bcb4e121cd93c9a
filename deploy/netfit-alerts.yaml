# Prometheus rules for netfit controller. For the Prometheus operator, put `groups` under the `spec` of a PrometheusRule.
groups:
  - name: netfit-controller
    rules:
      - alert: PodPoolNearlyFull
        expr: netfit_pool_used_ratio > 0.85 and netfit_pool_draining == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: PodPool {{ $labels.pool }} is {{ $value | humanizePercentage }} full. Add a range to it.
      - alert: PodPoolFull
        expr: netfit_pool_room_nodes == 0 and netfit_pool_draining == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: PodPool {{ $labels.pool }} has no block for another node of 110 pods.
      - alert: NodeWithoutPodRange
        expr: netfit_nodes_waiting > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} Nodes have no pod range. Their PodRangeNotAssigned Events say why."
      - alert: NodeOutgrewPodRange
        expr: netfit_nodes_outgrown > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} Nodes admit more pods than their block has addresses for."
      - alert: BuiltInAllocatorRunning
        expr: netfit_built_in_allocator == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: netfit controller assigns nothing, because the controller manager's allocator is on.
      - alert: NetfitControllerDown
        # Only this command of netfit has the third metric.
        expr: absent(netfit_leader == 1 and netfit_ready == 1 and netfit_nodes_waiting)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of netfit controller is working, so a node that joins gets no pod range.
