# Rows from GoldenGate's Avro row formatter, with pkUpdateHandling=delete-insert.
postgres: ${DATABASE_URL}
kafka:
  bootstrap.servers: ${KAFKA_BROKERS:-localhost:9092}
registry: ${REGISTRY_URL:-http://localhost:8081}
dimensions:
  - table: dw.customer
    topic: CRM.CUSTOMERS
    key: [ID]
    updated_at: op_ts
    timezone: UTC # the time zone of op_ts, which has no UTC offset
    deleted_when: {field: op_type, in: [D]}
    # A truncate has no key, so it is stored as a reject for an operator to handle.
    rejected_when: {field: op_type, in: [T]}
    # For a source that logs only the changed columns. A change to NULL is then undetectable, so log all columns and
    # remove this line if you can.
    null_means_unchanged: true
    columns:
      table: ignore
      current_ts: ignore
      pos: ignore
      primary_keys: ignore
      tokens: ignore
