-- Adds the topic $2 with the id $3, which may be null, and keeps an id that is stored. The first topic is the one that
-- has offsets from before it was registered, if there is such a topic.
with streams as (
  select topic from tidemark.state_offsets where dimension_id = $1 and topic <> 'query' and topic !~ '#'
)
insert into tidemark.state_topics as t (dimension_id, topic, topic_id, is_first)
select $1, $2, $3, not exists (select from tidemark.state_topics where dimension_id = $1 and is_first)
                   and coalesce((select bool_or(topic = $2) from streams), true)
on conflict (dimension_id, topic) do update set topic_id = coalesce(t.topic_id, excluded.topic_id)
