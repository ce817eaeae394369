# For `promtool test rules`: each alert fires for the troubled host, and none for the sound one.
rule_files: [../../packaging/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="mbongo-worker",instance="sound"}', values: 1x30 }
      - { series: 'up{job="mbongo-worker",instance="troubled"}', values: 0x30 }
      - { series: 'mbongo_worker_ready{instance="sound"}', values: 0x30 }
      - { series: 'mbongo_worker_draining{instance="sound"}', values: 1x30 }
      - { series: 'mbongo_worker_ready{instance="troubled"}', values: 0x30 }
      - { series: 'mbongo_worker_longest_wait_seconds{instance="sound"}', values: 40x30 }
      - { series: 'mbongo_worker_longest_wait_seconds{instance="troubled"}', values: 3000+60x30 }
      - { series: 'mbongo_worker_actor_restarts_total{instance="sound",actor="server-1"}', values: 0x10 1x20 }
      - { series: 'mbongo_worker_actor_restarts_total{instance="troubled",actor="server-1"}', values: 0+1x30 }
      - { series: 'mbongo_worker_attempts_total{instance="sound",code="OK"}', values: 0+20x30 }
      - { series: 'mbongo_worker_attempts_total{instance="sound",code="INFERENCE_FAILED"}', values: 0+1x30 }
      - { series: 'mbongo_worker_attempts_total{instance="troubled",code="OK"}', values: 0+1x30 }
      - { series: 'mbongo_worker_attempts_total{instance="troubled",code="INFERENCE_FAILED"}', values: 0+1x30 }
      - { series: 'mbongo_worker_fleet_blocked{instance="sound"}', values: 0x30 }
      - { series: 'mbongo_worker_fleet_blocked{instance="troubled"}', values: 1x30 }
      - { series: 'mbongo_worker_node_engines{instance="sound",node="rack-1"}', values: 1x30 }
      - { series: 'mbongo_worker_node_engines{instance="troubled",node="rack-1"}', values: 1x10 stale }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: '{instance="troubled"}', value: 7 }]
