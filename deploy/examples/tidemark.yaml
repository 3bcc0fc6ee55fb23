# A template for /etc/tidemark/tidemark.yaml. `tidemark check` validates it; config.md lists every key.
postgres: ${DATABASE_URL}
kafka: # any librdkafka properties
  bootstrap.servers: localhost:9092
  # security.protocol: SASL_SSL
  # sasl.mechanism: PLAIN
  # sasl.username: tidemark
  # sasl.password: ${KAFKA_PASSWORD}
registry: http://localhost:8081
http: {listen: 9464} # /metrics, /healthz and /readyz, on loopback

dimensions:
  # A type 2 history from flat records that contain the time of their change.
  - table: dw.customer
    topic: crm.customers
    key: [id]
    updated_at: updated_date
    deleted_when: {field: op, in: [D]}
    columns: {phone: overwrite}

  # A type 1 table from Debezium change events: only the current state is kept.
  - table: dw.product
    topic: shop.public.product
    format: debezium
    type: 1
