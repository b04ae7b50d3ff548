# docker compose -f docker/compose.yaml up --build
#
# A server, four simulated plants, Prometheus and Grafana. `--profile replicas` adds two replicas
# on PostgreSQL behind HAProxy, with a plant of their own. docs/deployment.md has the addresses.
name: pronc

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *confined
  build: { context: .., dockerfile: docker/Dockerfile, target: server }
  # Time to checkpoint a large fleet.
  stop_grace_period: 60s

x-replica: &replica
  <<: *server
  profiles: [replicas]
  environment:
    PRONC_STORE: postgresql://pronc@postgresql/pronc
    PGPASSFILE: /credentials/pgpass
  volumes: ["credentials:/credentials:ro"]
  depends_on:
    postgresql: { condition: service_healthy }

x-simulator: &simulator
  <<: *confined
  build: { context: .., dockerfile: docker/Dockerfile, target: simulators }
  volumes: ["plant-access:/access/plants:ro"]
  depends_on:
    server: { condition: service_healthy }

x-plant-environment: &plant-environment
  PRONC_SERVER: server:50051
  PRONC_CA: /access/plants/cert.pem

services:
  credentials:
    <<: *server
    restart: "no"
    entrypoint: [make-credentials]
    command: [hall, house, datacenter, lds, replicated]
    healthcheck: { disable: true }
    volumes:
      - credentials:/credentials
      - plant-access:/access/plants
      - metrics-access:/access/metrics
      - database-access:/access/database

  server:
    <<: *server
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:9464:9464"]
    volumes: ["sessions:/data", "credentials:/credentials"]
    depends_on:
      credentials: { condition: service_completed_successfully }

  hall:
    <<: *simulator
    command: [hall, --endless, --pace, "0.1"]
    environment:
      <<: *plant-environment
      PRONC_SESSION: hall
      PRONC_TOKEN_FILE: /access/plants/hall

  house:
    <<: *simulator
    command: [house, --endless, --pace, "0.1"]
    environment:
      <<: *plant-environment
      PRONC_SESSION: house
      PRONC_TOKEN_FILE: /access/plants/house

  datacenter:
    <<: *simulator
    command: [datacenter, --endless, --pace, "0.1"]
    environment:
      <<: *plant-environment
      PRONC_SESSION: datacenter
      PRONC_TOKEN_FILE: /access/plants/datacenter

  lds:
    <<: *simulator
    command: [lds, --endless, --pace, "0.1"]
    environment:
      <<: *plant-environment
      PRONC_SESSION: lds
      PRONC_TOKEN_FILE: /access/plants/lds

  prometheus:
    <<: *confined
    image: prom/prometheus:v2.53.4
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      # By default it lets any site's page read it.
      - --web.cors.origin=none
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics-access:/access/metrics:ro
      - metrics:/prometheus
    depends_on:
      credentials: { condition: service_completed_successfully }

  grafana:
    <<: *confined
    image: grafana/grafana:11.6.0
    environment:
      # Viewing needs no account, and there is none to guess the password of.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_SERVER_ENFORCE_DOMAIN: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/pronc.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana:/etc/grafana/provisioning:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]

  postgresql:
    profiles: [replicas]
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: pronc
      POSTGRES_PASSWORD_FILE: /access/database/password
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pronc]
      interval: 2s
      start_period: 60s
    volumes:
      - database-access:/access/database:ro
      - database:/var/lib/postgresql/data
    depends_on:
      credentials: { condition: service_completed_successfully }

  replica-1: *replica
  replica-2: *replica

  haproxy:
    <<: *confined
    profiles: [replicas]
    image: haproxy:2.6
    environment:
      PRONC_FOLLOW_DNS: "1"
      PRONC_BIND: 0.0.0.0:50051
      PRONC_REPLICA_1: replica-1:50051
      PRONC_REPLICA_2: replica-2:50051
      PRONC_HTTP_BIND: 0.0.0.0:9464
      PRONC_HTTP_1: replica-1:9464
      PRONC_HTTP_2: replica-2:9464
    ports: ["127.0.0.1:50052:50051", "127.0.0.1:9465:9464"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on:
      replica-1: { condition: service_healthy }
      replica-2: { condition: service_healthy }

  replicated:
    <<: *simulator
    profiles: [replicas]
    command: [datacenter, --endless, --pace, "0.1", --seed, "1"]
    environment:
      <<: *plant-environment
      PRONC_SERVER: haproxy:50051
      PRONC_SESSION: replicated
      PRONC_TOKEN_FILE: /access/plants/replicated
    depends_on: [haproxy]

volumes:
  sessions:
  credentials:
  plant-access:
  metrics-access:
  database-access:
  metrics:
  grafana:
  database:
