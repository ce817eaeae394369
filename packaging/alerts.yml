# Example Prometheus rules. They expect the scrape job to be named mbongo-worker.
groups:
  - name: mbongo-worker
    rules:
      - alert: MbongoWorkerDown
        expr: up{job="mbongo-worker"} == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} does not answer. See `systemctl status mbongo-worker`."

      - alert: MbongoWorkerNotReady
        expr: mbongo_worker_ready == 0 unless mbongo_worker_draining == 1
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot finish tasks. /readyz says why."

      - alert: MbongoWorkerTaskStuck
        expr: mbongo_worker_longest_wait_seconds > 3600
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "A task has not moved for {{ $value | humanizeDuration }}. If the host is ready, it needs more engines."

      - alert: MbongoWorkerRestarting
        expr: increase(mbongo_worker_actor_restarts_total[30m]) > 3
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.actor }} keeps failing. The dashboard's host events give the cause."

      - alert: MbongoWorkerAttemptsFailing
        expr: |
          sum without (code) (increase(mbongo_worker_attempts_total{code!="OK"}[1h])) > 5
            and sum without (code) (rate(mbongo_worker_attempts_total{code!="OK"}[1h]))
              / sum without (code) (rate(mbongo_worker_attempts_total[1h])) > 0.2
        labels: { severity: ticket }
        annotations:
          summary: "Over a fifth of the last hour's attempts failed. See `mbongo-worker journal list --state parked`."

      - alert: MbongoWorkerChainStalled
        expr: mbongo_worker_chain_stalled == 1 and mbongo_worker_chain_up == 1
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "The node of {{ $labels.instance }} answers and makes no blocks. Restart its producer."

      - alert: MbongoWorkerCertificateExpiring
        expr: |
          mbongo_worker_certificate_expiry_time_seconds - time() < 14 * 24 * 3600
            and mbongo_worker_certificate_valid == 1
        labels: { severity: ticket }
        annotations:
          summary: "The certificate expires in {{ $value | humanizeDuration }}. Renew it and run `mbongo-worker reload`."

      - alert: MbongoWorkerCertificateInvalid
        expr: mbongo_worker_certificate_valid == 0
        labels: { severity: page }
        annotations:
          summary: "The certificate of {{ $labels.instance }} has expired or is not valid yet, so clients refuse it."

      - alert: MbongoWorkerProfileUnrunnable
        expr: mbongo_worker_profile_engines == 0 and ignoring (profile) mbongo_worker_engines > 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "No engine can run {{ $labels.profile }}. Start a node with it, or retire it."

      - alert: MbongoWorkerFleetBlocked
        expr: mbongo_worker_fleet_blocked == 1
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "No work reaches the fleet. Check the NATS server."

      - alert: MbongoWorkerNodeLost
        expr: max_over_time(mbongo_worker_node_engines[1h]) unless mbongo_worker_node_engines
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "Node {{ $labels.node }} had an engine within the hour and has none now."
