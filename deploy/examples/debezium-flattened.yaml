# Debezium records flattened by ExtractNewRecordState, with these settings on the connector:
#
#   transforms=unwrap
#   transforms.unwrap.type=io.debezium.transforms.ExtractNewRecordState
#   transforms.unwrap.delete.tombstone.handling.mode=rewrite
#   transforms.unwrap.add.fields=op,source.ts_ms,source.lsn,source.txId
#   transforms.unwrap.replace.null.with.default=false
#
# source.lsn and source.txId are PostgreSQL's; docs/debezium.md has the position fields of other databases.
postgres: ${DATABASE_URL}
kafka:
  bootstrap.servers: ${KAFKA_BROKERS:-localhost:9092}
registry: ${REGISTRY_URL:-http://localhost:8081}
dimensions:
  - table: dw.customer
    topic: crm.public.customers
    format: debezium
