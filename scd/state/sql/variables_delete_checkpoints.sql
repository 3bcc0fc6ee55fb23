-- Keeps the last checkpoint that precedes every transaction that may still be open, and those after it.
delete from tidemark.state_variable_checkpoints
where (dimension_id, name) = ($1, $2) and value < (
  select max(value) from tidemark.state_variable_checkpoints where (dimension_id, name) = ($1, $2) and read_at <= $3)
