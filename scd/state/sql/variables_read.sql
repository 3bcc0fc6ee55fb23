-- Also reads format 1, which has no integer columns.
select case when $3 then (j ->> 'integer_value')::bigint else tidemark.micros(value) end,
       case when $3 then (j ->> 'integer_saved_value')::bigint else tidemark.micros(saved_value) end,
       $3 and j ->> 'integer_value' is not null and lower(j ->> 'integer_field') <> lower($4)
from tidemark.state_variables v, to_jsonb(v) j where (dimension_id, name) = ($1, $2)
