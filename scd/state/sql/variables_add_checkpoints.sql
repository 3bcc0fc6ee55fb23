-- The first checkpoint is the value $3, from which the read started. For one value, the earliest time is kept.
insert into tidemark.state_variable_checkpoints
select $1::integer, $2::text, $3::bigint, '-infinity'::timestamptz
where not exists (select from tidemark.state_variable_checkpoints where (dimension_id, name) = ($1, $2))
union all
select $1, $2, integer_value, $4::timestamptz from tidemark.state_variables
where (dimension_id, name) = ($1, $2) and integer_value > $3
on conflict do nothing
