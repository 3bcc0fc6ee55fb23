-- Moving a variable forward is an explicit skip, so open source transactions do not lower the bound of the next read.
with previous as (
  select value, integer_value from tidemark.state_variables where (dimension_id, name) = ($1, $2)
), passed as (
  update tidemark.state_dimensions set oldest_transaction_start = null
  where id = $1 and exists (select from previous where value < $3)
), checkpoints as (
  delete from tidemark.state_variable_checkpoints
  where (dimension_id, name) = ($1, $2)
    and ($4::bigint is null or value > $4 or exists (select from previous where integer_value < $4))
)
insert into tidemark.state_variables
  (dimension_id, name, value, saved_value, integer_value, integer_saved_value, integer_field)
values ($1, $2, $3, $3, $4, $4, $5)
on conflict (dimension_id, name) do update
set value = $3, saved_value = $3, integer_value = $4, integer_saved_value = $4, integer_field = $5
