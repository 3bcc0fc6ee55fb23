select (select tidemark.micros(value) from tidemark.state_variables v where (v.dimension_id, name) = (r.dimension_id, $2)),
       missing_value_count, unnest(counts)
from tidemark.state_runs r where id = $1
