-- Format version 1. The views are the public interface; the state_ tables are private.
create table tidemark.format (version integer not null);
insert into tidemark.format values (1);

create function tidemark.micros(timestamptz) returns bigint language sql immutable
  return (extract(epoch from $1 - timestamptz '1970-01-01 00:00+00') * 1000000)::bigint;

create table tidemark.state_dimensions (
  id integer generated always as identity primary key,
  name text not null unique,
  table_schema text not null,
  table_name text not null,
  -- Raised by each new owner; `owner` is the advisory lock that the owner's connections hold.
  epoch bigint not null default 0,
  owner bigint,
  writers integer not null default 0,
  -- The settings that gave the stored history its meaning, one "name: value" a line.
  settings text,
  created_table boolean not null default false,
  has_seen_rows boolean not null default false,
  has_streamed boolean not null default false,
  has_undated_deletes boolean not null default false,
  cutover timestamptz,
  horizon timestamptz,
  snapshot_at timestamptz,
  -- When the oldest transaction began that was open on a query's source at its last good read.
  open_since timestamptz,
  cluster_id text,
  last_error text,
  last_error_at timestamptz,
  unique (table_schema, table_name)
);

-- A crash or a failover can lose commits that an owner has built on. Both empty an unlogged table, and so end its claim.
create unlogged table tidemark.state_claims (
  dimension_id integer primary key references tidemark.state_dimensions on delete cascade,
  owner bigint not null
);

create table tidemark.state_columns (
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  place integer not null,
  name text not null,
  use text not null,
  follows integer not null,
  shifts integer not null,
  primary key (dimension_id, place)
);

-- A field without a place was left out when the table was taken over.
create table tidemark.state_fields (
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  field text not null,
  place integer,
  first_type integer,
  primary key (dimension_id, field)
);

-- The witness is a row that this writer wrote last. If it differs, the table was changed behind our back.
create table tidemark.state_writers (
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  writer integer not null,
  witness_key bytea,
  witness text,
  primary key (dimension_id, writer)
);

-- The last message's digest tells a topic that was made anew from the one that we read.
create table tidemark.state_offsets (
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  topic text not null,
  partition integer not null,
  writer integer not null,
  next_offset bigint not null,
  last_offset bigint,
  last_digest bigint,
  watermark timestamptz,
  at_end boolean not null default false,
  primary key (dimension_id, topic, partition, writer)
) with (fillfactor = 50);

create table tidemark.state_variables (
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  name text not null,
  value timestamptz,
  saved_value timestamptz,
  start_value timestamptz,
  primary key (dimension_id, name)
);

create table tidemark.state_runs (
  id bigint generated always as identity primary key,
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  started_at timestamptz not null default clock_timestamp(),
  ended_at timestamptz,
  outcome text not null default 'running',
  -- In the order of the runs view.
  counts bigint[] not null default '{0,0,0,0,0,0,0,0}',
  gaps bigint not null default 0,
  start_values jsonb,
  end_values jsonb,
  error text
);
create index on tidemark.state_runs (dimension_id, id);

create table tidemark.state_rejects (
  id bigint generated always as identity primary key,
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  topic text not null,
  partition integer not null,
  "offset" bigint not null,
  sent_at timestamptz,
  key bytea,
  value bytea,
  -- For each header: its name with a NUL, a 32-bit length (-1 for none) and its value.
  headers bytea,
  reason text not null,
  hint text,
  -- The row was loaded, with NULL for a value that the source left out.
  is_gap boolean not null,
  rejected_at timestamptz not null default now(),
  unique (dimension_id, topic, partition, "offset")
);

create table tidemark.state_corrections (
  id bigint generated always as identity primary key,
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  key jsonb not null,
  valid_from timestamptz not null,
  valid_to timestamptz,
  old_scd_key bigint,
  new_scd_key bigint,
  corrected_at timestamptz not null default now()
);

create table tidemark.state_truncations (
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  truncated_at timestamptz not null,
  position bigint[],
  primary key (dimension_id, truncated_at)
);

create table tidemark.state_schemas (
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  name text not null,
  -- A digest of its registry's URL: another registry's ids mean other schemas.
  registry bigint not null,
  schema text not null,
  primary key (dimension_id, name)
);

create view tidemark.offsets as
select d.name as dimension, o.topic, o.partition, min(o.next_offset) as next_offset, max(o.watermark) as watermark,
       bool_and(o.at_end) as at_end
from tidemark.state_offsets o join tidemark.state_dimensions d on d.id = o.dimension_id
group by d.name, o.topic, o.partition;

-- Behind on a partition, the slowest writer sets its watermark; one that has committed nothing there gives NULL.
create view tidemark.watermarks as
with partitions as (
  select dimension_id, bool_and(at_end) as at_end, max(watermark) as highest,
         case when min(next_offset) = max(next_offset) then max(watermark)
              else (array_agg(watermark order by next_offset))[1] end as reached
  from tidemark.state_offsets group by dimension_id, topic, partition
)
select d.name as dimension,
       case when bool_and(p.at_end) then max(p.highest)
            else (array_agg(p.reached order by p.reached nulls first) filter (where not p.at_end))[1] end as lowest,
       max(p.highest) as highest
from partitions p join tidemark.state_dimensions d on d.id = p.dimension_id
group by d.name;

create view tidemark.variables as
select d.name as dimension, v.name, v.value, v.saved_value, v.start_value
from tidemark.state_variables v join tidemark.state_dimensions d on d.id = v.dimension_id;

create view tidemark.runs as
select r.id, d.name as dimension, r.started_at, r.ended_at, r.outcome,
       (select sum(n)::bigint from unnest(r.counts) n) as read,
       r.counts[1] as new, r.counts[2] as changed, r.counts[3] as unchanged, r.counts[4] as repeated,
       r.counts[5] as late, r.counts[6] as deleted, r.counts[7] as skipped, r.counts[8] as rejected,
       r.gaps, r.start_values, r.end_values, r.error
from tidemark.state_runs r join tidemark.state_dimensions d on d.id = r.dimension_id;

create view tidemark.rejects as
select r.id, d.name as dimension, r.reason, r.hint, r.topic, r.partition, r."offset", r.sent_at, r.key, r.value,
       r.is_gap, r.rejected_at
from tidemark.state_rejects r join tidemark.state_dimensions d on d.id = r.dimension_id;

create view tidemark.corrections as
select c.id, d.name as dimension, c.key, c.valid_from, c.valid_to, c.old_scd_key, c.new_scd_key, c.corrected_at
from tidemark.state_corrections c join tidemark.state_dimensions d on d.id = c.dimension_id;
