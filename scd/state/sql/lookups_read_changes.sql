select id, parent_id, packed_keys
from (select *, sum(key_count) over (order by id) - key_count as preceding_key_count
      from (select * from tidemark.state_lookup_changes where lookup_id = $1::bigint order by id limit 1000) oldest) c
where preceding_key_count < 50000
