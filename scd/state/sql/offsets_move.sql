-- Moves topic $2 to the offsets $3, which has one element for each existing partition, with -1 for no change. $4 is
-- true if the topic differs from the one that was read. $5 is its cluster id. $6 lists the dimension's topics.
with targets as (
  select ordinal - 1 as partition, target
  from unnest($3::bigint[]) with ordinality u (target, ordinal) where target >= 0
), dimension as (
  update tidemark.state_dimensions set cluster_id = $5 where id = $1 returning writers
), former_topics as (
  delete from tidemark.state_topics where dimension_id = $1 and topic <> all (string_to_array($6, ' '))
), former_id as (
  update tidemark.state_topics set topic_id = null where (dimension_id, topic) = ($1, $2)
), gone as (
  delete from tidemark.state_offsets
  where dimension_id = $1 and case when topic = $2 then partition >= cardinality($3)
                                   else topic <> 'query' and topic !~ '#' and topic <> all (string_to_array($6, ' ')) end
), former_rejects as (
  -- Otherwise rejects from the new topic would overwrite those with the same offsets.
  update tidemark.state_rejects set topic = format('%s until %s', topic, now())
  where $4 and (dimension_id, topic) = ($1, $2)
    and (partition in (select partition from targets) or partition >= cardinality($3))
)
insert into tidemark.state_offsets as o (dimension_id, topic, partition, writer, next_offset)
select $1, $2, partition, w, target from targets, dimension, generate_series(0, writers - 1) w
on conflict (dimension_id, topic, partition, writer) do update
-- A forward move does not change a writer that is already beyond the new offset.
set next_offset = case when $4 or excluded.next_offset < (
                         select min(next_offset) from tidemark.state_offsets s
                         where (s.dimension_id, s.topic, s.partition) = (o.dimension_id, o.topic, o.partition))
                       then excluded.next_offset else greatest(o.next_offset, excluded.next_offset) end,
    last_offset = null, last_digest = null, at_end = false
