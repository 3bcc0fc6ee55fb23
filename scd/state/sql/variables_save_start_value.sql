-- A variable whose type has changed loses the values of its previous type.
with checkpoints as (
  delete from tidemark.state_variable_checkpoints where (dimension_id, name) = ($1, $2) and $5::text is null
)
insert into tidemark.state_variables as v (dimension_id, name, start_value, integer_start_value, integer_field)
values ($1, $2, $3, $4, $5)
on conflict (dimension_id, name) do update
set start_value = $3, integer_start_value = $4, integer_field = $5,
    value = case when $5 is null then v.value end,
    saved_value = case when $5 is null then v.saved_value end,
    integer_value = case when $5 is not null then v.integer_value end,
    integer_saved_value = case when $5 is not null then v.integer_saved_value end
