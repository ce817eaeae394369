# For `promtool test rules`.
rule_files: [../../packaging/alerts.yml]
tests:
  # Seven alerts fire for the troubled host, and none for the sound one.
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

  # Each fault lasts until minute 15. The other hosts have none, or one that another alert names.
  - interval: 1m
    input_series:
      - { series: 'mbongo_worker_chain_stalled{instance="stalled"}', values: 1x14 0x15 }
      - { series: 'mbongo_worker_chain_up{instance="stalled"}', values: 1x30 }
      - { series: 'mbongo_worker_chain_stalled{instance="cut-off"}', values: 1x30 }
      - { series: 'mbongo_worker_chain_up{instance="cut-off"}', values: 0x30 }
      # 14 days are 1,209,600 s.
      - { series: 'mbongo_worker_certificate_expiry_time_seconds{instance="expiring"}', values: 1209600x14 9000000x15 }
      - { series: 'mbongo_worker_certificate_valid{instance="expiring"}', values: 1x30 }
      - { series: 'mbongo_worker_certificate_expiry_time_seconds{instance="in-date"}', values: 1213200x30 }
      - { series: 'mbongo_worker_certificate_valid{instance="in-date"}', values: 1x30 }
      - { series: 'mbongo_worker_certificate_expiry_time_seconds{instance="expired"}', values: 0x14 9000000x15 }
      - { series: 'mbongo_worker_certificate_valid{instance="expired"}', values: 0x14 1x15 }
      - { series: 'mbongo_worker_engines{instance="fleet"}', values: 2x30 }
      - { series: 'mbongo_worker_profile_engines{instance="fleet",profile="note:v1"}', values: 2x30 }
      - { series: 'mbongo_worker_profile_engines{instance="fleet",profile="memo:v1"}', values: 0x14 1x15 }
      - { series: 'mbongo_worker_engines{instance="loading"}', values: 0x30 }
      - { series: 'mbongo_worker_profile_engines{instance="loading",profile="note:v1"}', values: 0x30 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="MbongoWorkerChainStalled",instance="stalled"}', value: 1 }
          - { labels: '{alertname="MbongoWorkerCertificateExpiring",instance="expiring"}', value: 1 }
          - { labels: '{alertname="MbongoWorkerCertificateInvalid",instance="expired"}', value: 1 }
          - { labels: '{alertname="MbongoWorkerProfileUnrunnable",instance="fleet"}', value: 1 }
      - { expr: ALERTS, eval_time: 20m, exp_samples: [] }
