-- A topic that has offsets but is not in $2, and one of $2 that has none.
with stored as (
  select topic from tidemark.state_offsets where dimension_id = $1 and topic <> 'query' and topic !~ '#'
), configured as (
  select unnest(string_to_array($2, ' ')) as topic
)
select o.topic, n.topic from (table stored except table configured) o, (table configured except table stored) n
order by 1, 2 limit 1
