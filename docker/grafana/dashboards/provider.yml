apiVersion: 1
providers:
  - name: pronc
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
