insert into tidemark.state_runs (dimension_id, started_at, start_values)
select $1, $2, jsonb_object_agg(name, coalesce(to_jsonb(integer_start_value), to_jsonb(start_value)))
from tidemark.state_variables where dimension_id = $1
returning id
