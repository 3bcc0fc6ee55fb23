-- Every writer needs a row for every partition from the start. Otherwise the minimum offset would ignore that writer.
insert into tidemark.state_offsets (dimension_id, topic, partition, writer, next_offset)
select $1, $2, p.ordinal - 1, w, p.first
from unnest($3::bigint[]) with ordinality p (first, ordinal), generate_series(0, $4 - 1) w
on conflict do nothing
