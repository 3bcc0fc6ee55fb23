-- The subscription of the column $2 of dimension $1, and the current identity of its parent $3.
select l.id, l.checked_version, p.id,
       (select sum(key_count) from tidemark.state_lookup_changes where lookup_id = l.id)
from (select) one
left join tidemark.state_lookups l on (l.dimension_id, l.column_name) = ($1::integer, $2)
left join tidemark.state_dimensions p on p.name = $3
