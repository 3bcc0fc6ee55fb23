-- $1: the dimension names. $2: the ids, or NULL for all. $3: the limit. $4: whether to include the message. $5: whether
-- to sort in source order.
with chosen as (
  select r.id, d.name, count(*) over () as total
  from tidemark.state_rejects r join tidemark.state_dimensions d on d.id = r.dimension_id
  where d.name in (select json_array_elements_text($1::json)) and ($2::bigint[] is null or r.id = any ($2))
  order by r.id limit $3::bigint
)
select r.id, c.name, r.topic, r.partition, r."offset", tidemark.micros(r.sent_at), tidemark.micros(r.rejected_at),
       r.reason, coalesce(r.hint, ''), r.has_missing_value,
       case when $4::boolean or r.topic = 'query' then r.key end, case when $4 then r.value end,
       case when $4 then r.headers end, c.total
from chosen c
  -- The column alias list lets the query read format 1 too.
  join tidemark.state_rejects r (id, dimension_id, topic, partition, "offset", sent_at, key, value, headers, reason, hint,
                                 has_missing_value) using (id)
order by case when $5::boolean then (c.name, r.topic, r.partition, r."offset") end, r.id
