# A topic of Debezium change events in Avro envelopes. The dimension's key is read from the message key.
postgres: ${DATABASE_URL}
kafka:
  bootstrap.servers: ${KAFKA_BROKERS:-localhost:9092}
registry: ${REGISTRY_URL:-http://localhost:8081}
dimensions:
  - table: dw.customer
    topic: crm.public.customers
    format: debezium
