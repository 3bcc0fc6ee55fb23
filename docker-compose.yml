# A demo that streams a changing table through Debezium and Kafka into a type 2 dimension. The passwords are public.
# The registry loses its schemas when it stops, so stop the stack with `docker compose down -v`. See docs/deploying.md.
name: tidemark

x-postgres: &postgres postgres:17.6
x-debezium: &debezium quay.io/debezium/connect:3.5.2.Final
x-healthcheck-timing: &healthcheck-timing {interval: 5s, timeout: 15s, retries: 40}
x-healthy: &healthy {condition: service_healthy}
x-postgres-health: &postgres-health
  <<: *healthcheck-timing
  # Connect over TCP: the temporary server that runs the init scripts listens only on its Unix socket.
  test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]

services:
  source:
    image: *postgres
    command: [postgres, -c, wal_level=logical]
    environment: {POSTGRES_DB: hr, POSTGRES_PASSWORD: demo}
    volumes: ["./deploy/compose/source.sql:/docker-entrypoint-initdb.d/source.sql:ro"]
    ports: ["127.0.0.1:15432:5432"]
    healthcheck: *postgres-health

  changes:
    image: *postgres
    init: true
    entrypoint: [sh, -c, "while psql --quiet --command 'call change_something()'; do sleep 1; done"]
    environment: {PGHOST: source, PGDATABASE: hr, PGUSER: postgres, PGPASSWORD: demo}
    depends_on: {source: *healthy}

  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:9092,CONTROLLER://:9093,OUTSIDE://:19092
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,OUTSIDE://127.0.0.1:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,OUTSIDE:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:19092:19092"]
    healthcheck:
      <<: *healthcheck-timing
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]

  registry:
    image: quay.io/apicurio/apicurio-registry-mem:2.6.13.Final
    ports: ["127.0.0.1:18080:8080"]
    healthcheck:
      <<: *healthcheck-timing
      test: [CMD, curl, --fail, --silent, "http://registry:8080/health/ready"]

  debezium:
    image: *debezium
    environment:
      BOOTSTRAP_SERVERS: kafka:9092
      GROUP_ID: debezium
      CONFIG_STORAGE_TOPIC: debezium.configs
      OFFSET_STORAGE_TOPIC: debezium.offsets
      STATUS_STORAGE_TOPIC: debezium.statuses
      ENABLE_APICURIO_CONVERTERS: "true"
    depends_on: {source: *healthy, kafka: *healthy, registry: *healthy}
    healthcheck:
      <<: *healthcheck-timing
      test: [CMD, curl, --fail, --silent, "http://debezium:8083/connectors"]

  connector:
    image: *debezium
    entrypoint: [curl, --fail, --silent, --show-error, --output, /dev/null, --retry, "10", --retry-all-errors,
                 --request, PUT, --header, "Content-Type: application/json", --data, "@/connector.json",
                 "http://debezium:8083/connectors/hr/config"]
    volumes: ["./deploy/compose/connector.json:/connector.json:ro"]
    depends_on: {debezium: *healthy}

  warehouse:
    image: *postgres
    environment: {POSTGRES_DB: warehouse, POSTGRES_PASSWORD: demo}
    ports: ["127.0.0.1:25432:5432"]
    healthcheck: *postgres-health

  tidemark:
    build: {context: ., dockerfile: deploy/Dockerfile}
    read_only: true
    cap_drop: [ALL]
    environment:
      DATABASE_URL: postgresql://postgres:demo@warehouse/warehouse
      KAFKA_BROKERS: kafka:9092
      REGISTRY_URL: http://registry:8080/apis/ccompat/v7
      HTTP_LISTEN: 0.0.0.0:9464
    volumes: ["./deploy/compose/tidemark.yaml:/etc/tidemark/tidemark.yaml:ro"]
    ports: ["127.0.0.1:9464:9464"]
    depends_on:
      warehouse: *healthy
      connector: {condition: service_completed_successfully}
    healthcheck:
      <<: *healthcheck-timing
      # The image has no HTTP client.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/9464 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && grep -q '^HTTP/1.. 200' <&3
