postgres: ${DATABASE_URL}
kafka:
  bootstrap.servers: ${KAFKA_BROKERS}
dimensions:
  - table: dw.employee
    topic: hr.employees
    schema: employee.avsc
    key: [id]
    updated_at: updated_at
    deleted_when: {field: op, in: [D]}
    columns: {phone: overwrite}
  - table: dw.sale
    file: sales.csv
    type: 1
    key: [sale_id]
    columns: {sale_id: {type: bigint}, employee_id: {type: bigint}, amount: {type: numeric}}
    lookups:
      employee_key: {dimension: dw.employee, key: [employee_id], as_of: sold_at}
