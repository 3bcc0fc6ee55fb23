-- A reject of the previous stream from line $3 on was an incomplete last line, which is read again.
with incomplete as (
  delete from tidemark.state_rejects where (dimension_id, topic) = ($1, $4::text) and "offset" >= $3
), moved as (
  update tidemark.state_rejects r set topic = $2
  where (dimension_id, topic) = ($1, $4) and "offset" < $3 and not exists (
    select from tidemark.state_rejects s where (s.dimension_id, s.topic, s.partition, s."offset") = ($1, $2, 0, r."offset"))
)
insert into tidemark.state_offsets (dimension_id, topic, partition, writer, next_offset)
select id, $2, 0, generate_series(0, writers - 1), $3 from tidemark.state_dimensions where id = $1
on conflict (dimension_id, topic, partition, writer) do update set next_offset = excluded.next_offset, at_end = false
