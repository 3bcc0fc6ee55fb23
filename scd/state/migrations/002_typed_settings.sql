-- Format version 2. Renaming a column keeps its position, so commands that only read can open format 1 as it is.
-- The table has no primary key, so a publication for all tables would refuse an update.
insert into tidemark.format values (2);

alter table tidemark.state_columns rename place to column_index;
alter table tidemark.state_columns rename use to behavior;
alter table tidemark.state_columns rename follows to source_column_index;
alter table tidemark.state_columns rename shifts to previous_value_column_index;
alter table tidemark.state_fields rename place to column_index;
alter table tidemark.state_writers rename witness_key to sentinel_key;
alter table tidemark.state_writers rename witness to sentinel_value;
alter table tidemark.state_dimensions rename horizon to prune_cutoff;
alter table tidemark.state_dimensions rename open_since to oldest_transaction_start;
alter table tidemark.state_runs rename gaps to missing_value_count;
alter table tidemark.state_rejects rename is_gap to has_missing_value;

do $$
declare
  side_table regclass;
begin
  for side_table in select to_regclass('tidemark.side_' || id) from tidemark.state_dimensions loop
    continue when side_table is null;
    execute format('alter table %1$s rename at to event_time; alter table %1$s rename body to payload', side_table);
  end loop;
end $$;

-- Format 1 had one "name: value" on each line. A setting that the object lacks is taken from the next config.
create function tidemark.convert_settings(lines text) returns jsonb language sql strict as $$
  with setting as (
    select line_number, split_part(line, ': ', 1) as name, substr(line, strpos(line, ': ') + 2) as value
    from regexp_split_to_table(lines, '\n') with ordinality l (line, line_number) where line <> ''
  )
  select jsonb_object_agg(name, value) from (
    select 'order', to_jsonb(case when value like 'by %' then 'updated_at' when value = 'arrival' then value else 'log' end)
    from setting where name = 'the order of events'
    union all
    select 'updated_at', to_jsonb(case when value like 'by %' then substr(value, 4) end)
    from setting where name = 'the order of events'
    union all
    select 'only', to_jsonb(nullif(replace(value, 'only ', ''), 'all')) from setting where name = 'writes'
    union all
    select 'key_types', jsonb_agg(value order by line_number) from setting where name like 'the type of key column %'
    union all
    select name, case when name in ('type', 'history.first_version', 'history.key_multiplier', 'history.precision')
                      then to_jsonb(split_part(value, ' ', 1)::bigint)
                      when name = 'history.current_values' then to_jsonb(regexp_match(value, '^(.*?), (.*)$'))
                      else to_jsonb(nullif(value, 'none')) end
    from setting where name in ('type', 'effective') or name like 'history.%'
  ) converted (name, value)
$$;
alter table tidemark.state_dimensions alter settings type jsonb using tidemark.convert_settings(settings);
drop function tidemark.convert_settings;

alter table tidemark.state_dimensions
  -- The greatest `lowest` that the view watermarks has shown. Facts may have been loaded up to it.
  add published_watermark timestamptz,
  -- The timestamp of the earliest message of a log. A connector's snapshot that starts there has no keys to close.
  add first_message_at timestamptz,
  -- The server may have lost commits, and with them the sequence's record of the surrogate keys that were given out.
  add needs_surrogate_gap boolean not null default false;
update tidemark.state_dimensions d
set published_watermark = (select max(watermark) from tidemark.state_offsets where dimension_id = d.id),
    first_message_at = case when has_streamed then timestamptz '0001-01-01 00:00+00' end;

-- Unlike `watermark`, it includes future dates and the events of every writer.
alter table tidemark.state_offsets add max_event_time timestamptz;
update tidemark.state_offsets o
set max_event_time = (select max(watermark) from tidemark.state_offsets p
                      where (p.dimension_id, p.topic, p.partition) = (o.dimension_id, o.topic, o.partition));

-- The field's Avro default as text, for a new key whose record lacks the field.
alter table tidemark.state_fields add default_value text;

-- Of the key and the date of a file's or a query's row; a later row with both removes the reject.
alter table tidemark.state_rejects add event_digest bigint;
create index on tidemark.state_rejects (dimension_id, event_digest) where event_digest is not null;

-- `source_table` is a number of state_source_tables, or -1 for every table.
alter table tidemark.state_truncations
  add source_table integer not null default -1,
  add max_preceding_time timestamptz,
  drop constraint state_truncations_pkey,
  add primary key (dimension_id, truncated_at, source_table);

-- The source tables whose changes share the dimension's topic, and the newest snapshot of each.
create table tidemark.state_source_tables (
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  number integer not null,
  name text not null,
  snapshot jsonb,
  primary key (dimension_id, number)
);

-- The lists of fields that the source has had, in the order in which they were first read.
create table tidemark.state_row_schemas (
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  number integer not null,
  record_name text,
  registry_id bigint not null,
  fields jsonb not null,
  primary key (dimension_id, number)
);
insert into tidemark.state_row_schemas
select f.dimension_id, 0, null, 0, jsonb_agg(f.field)
from tidemark.state_fields f join tidemark.state_dimensions d on d.id = f.dimension_id
where d.has_seen_rows group by f.dimension_id;

-- The files that were loaded. It has no foreign key, because `reset --keep-rows` can keep it.
create table tidemark.state_files (
  dimension text not null,
  path text not null,
  digest text not null,
  -- Orders the contents that one path has had.
  load_number bigint not null,
  size bigint,
  inode bigint,
  modified_at_ns bigint,
  -- NULL until the file is loaded to its end.
  next_line bigint,
  primary key (dimension, path, digest)
);
insert into tidemark.state_files (dimension, path, digest, load_number, next_line)
select d.name, left(o.topic, -33), right(o.topic, 32), 0, case when bool_and(o.at_end) then min(o.next_offset) end
from tidemark.state_offsets o join tidemark.state_dimensions d on d.id = o.dimension_id
where o.topic ~ '#[0-9a-f]{32}$' group by d.name, o.topic;

-- The corrections for keys that got their first row, one row for each batch: a row for each would slow a load by half.
create table tidemark.state_new_members (
  id bigint generated always as identity primary key,
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  keys text[] not null,
  valid_from timestamptz[] not null,
  valid_to timestamptz[] not null,
  surrogate_keys bigint[] not null,
  corrected_at timestamptz not null default now()
);
alter table tidemark.state_new_members
  alter keys set storage external, alter valid_from set storage external, alter surrogate_keys set storage external;

-- On a partition that is not read to its end, the slowest writer sets the watermark, or NULL if it has none there.
create or replace view tidemark.watermarks as
with partitions as (
  select dimension_id, bool_and(at_end) and min(next_offset) = max(next_offset) as at_end, max(watermark) as highest,
         case when min(next_offset) = max(next_offset) then max(watermark)
              else (array_agg(watermark order by next_offset))[1] end as reached
  from tidemark.state_offsets group by dimension_id, topic, partition
), dimensions as (
  select dimension_id, max(highest) as highest,
         case when bool_and(at_end) then max(highest)
              else (array_agg(reached order by reached nulls first) filter (where not at_end))[1] end as lowest
  from partitions group by dimension_id
)
select d.name as dimension,
       case when w.lowest <= d.published_watermark then w.lowest
            when w.lowest is not null then d.published_watermark end as lowest,
       w.highest
from dimensions w join tidemark.state_dimensions d on d.id = w.dimension_id;

-- Changes whenever something does on which a layout of the table depends. PL/pgSQL caches the plan.
create function tidemark.get_table_signature(table_oid oid) returns text language plpgsql stable as $$
begin
  return md5(concat_ws(' ', table_oid, row_security_active(table_oid),
    (select string_agg(concat_ws(',', attname, atttypid, atttypmod, attcollation, attgenerated), ';' order by attnum)
     from pg_catalog.pg_attribute where attrelid = table_oid and attnum > 0 and not attisdropped),
    (select array_agg(indexrelid order by indexrelid) from pg_catalog.pg_index where indrelid = table_oid and indisvalid),
    -- A foreign key has triggers on the table that it refers to.
    (select string_agg(concat_ws(',', oid, tgenabled, pg_describe_object('pg_catalog.pg_class'::regclass, tgconstrrelid, 0)),
                       ';' order by oid)
     from pg_catalog.pg_trigger where tgrelid = table_oid and (tgconstrrelid <> 0 or not tgisinternal))));
end $$;

-- A lookup column's subscription to the changes of its parent. The parent is named, because `reset` changes its id.
create table tidemark.state_lookups (
  id integer generated always as identity primary key,
  dimension_id integer not null references tidemark.state_dimensions on delete cascade,
  column_name text not null,
  parent text not null,
  child_table text not null,
  unresolved_key bigint,
  -- The definition and the parent table against which every row was last checked; NULL before the first check.
  checked_version text,
  unique (dimension_id, column_name)
);

-- The parent keys whose periods have changed, one row for each of the parent's batches. The child deletes them.
create table tidemark.state_lookup_changes (
  lookup_id integer not null references tidemark.state_lookups on delete cascade,
  id bigint generated always as identity,
  parent_id integer not null,
  key_count integer not null,
  packed_keys bytea not null,
  created_at timestamptz not null default now(),
  primary key (lookup_id, id)
);
alter table tidemark.state_lookup_changes alter packed_keys set storage external;

create function tidemark.has_lookup_subscribers(parent_name text) returns boolean language plpgsql stable as $$
begin
  return exists (select from tidemark.state_lookups where parent = parent_name);
end $$;

-- Unresolves the lookups whose foreign key would prevent the removal of these rows. The child resolves them again.
create function tidemark.detach_lookups(parent_name text, parent_table oid, surrogate_keys bigint[]) returns void
language plpgsql as $$
declare
  lookup record;
begin
  for lookup in
    select distinct c.conrelid::regclass as child_table, l.column_name, l.unresolved_key
    from tidemark.state_lookups l
    join pg_catalog.pg_constraint c on c.conrelid = to_regclass(l.child_table) and c.confrelid = parent_table
    join pg_catalog.pg_attribute a on a.attrelid = c.conrelid and a.attname = l.column_name and a.attnum = any (c.conkey)
    where l.parent = parent_name
  loop
    execute format('update %1$s set %2$I = $1 where %2$I = any ($2)', lookup.child_table, lookup.column_name)
    using lookup.unresolved_key, surrogate_keys;
  end loop;
end $$;
