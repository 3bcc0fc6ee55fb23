postgres: ${DATABASE_URL}
kafka:
  bootstrap.servers: ${KAFKA_BROKERS}
dimensions:
  - table: dw.employee
    topic: hr.employees
    schema: employee.avsc # used instead of a schema registry
    key: [id]
    updated_at: updated_at
    deleted_when: {field: op, in: [D]}
    columns: {phone: overwrite} # every other column keeps its history
