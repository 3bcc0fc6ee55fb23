-- Several topics in one dimension.
create table tidemark.state_topics (
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  topic text not null,
  topic_id text,
  -- The names in state_source_tables start with the topic, except for those of the dimension's first topic.
  is_first boolean not null,
  primary key (dimension_id, topic)
);
