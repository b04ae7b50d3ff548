global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: pronc
    scheme: https
    authorization:
      credentials_file: /access/metrics/token
    tls_config:
      ca_file: /access/metrics/cert.pem
      server_name: server
    static_configs:
      - targets: ["server:9464"]
    # These names exist only under the profile `replicas`.
    dns_sd_configs:
      - names: [replica-1, replica-2]
        type: A
        port: 9464
    # A replica keeps its name when its address changes, so one that vanishes can be missed.
    relabel_configs:
      - source_labels: [__meta_dns_name]
        regex: (.+)
        target_label: instance
        replacement: $1:9464
