-- Erasures, masking and system time.

-- The table's oid and the column's number identify a column after a user has renamed it.
alter table tidemark.state_columns
  add is_masked boolean not null default false,
  add table_oid oid,
  add attribute_number smallint;
update tidemark.state_columns c set table_oid = a.attrelid, attribute_number = a.attnum
from tidemark.state_dimensions d
join pg_catalog.pg_namespace n on n.nspname = d.table_schema
join pg_catalog.pg_class t on (t.relnamespace, t.relname) = (n.oid, d.table_name)
join pg_catalog.pg_attribute a on a.attrelid = t.oid
where (c.dimension_id, c.name) = (d.id, a.attname);

-- Of the rejected event's key, if that could be read.
alter table tidemark.state_rejects add key_digest bigint;

-- These three tables refer to a dimension by its name, because they outlive a `reset`.
create table tidemark.state_erasures (
  id bigint generated always as identity primary key,
  dimension text not null,
  -- The same for all erasures of a dimension.
  salt bytea not null,
  key_hash bytea not null,
  -- The names of the erased columns; NULL if the rows were removed.
  columns jsonb,
  surrogate_keys bigint[] not null,
  row_count bigint not null,
  erased_at timestamptz not null default clock_timestamp(),
  erased_by text not null default session_user,
  -- The remaining columns identify the events that precede the erasure; see scd/store/erasure_filter.h.
  max_event_time bigint not null,
  end_offsets jsonb,
  versions jsonb
);
create index on tidemark.state_erasures (dimension, id);

-- The files that had been loaded by the time of an erasure, each with the first such erasure.
create table tidemark.state_erased_files (
  dimension text not null,
  digest text not null,
  erasure_id bigint not null,
  primary key (dimension, digest)
);

-- The superseded rows are in the table tidemark.superseded_ID, and are complete from `known_since` on.
create table tidemark.state_system_times (
  id integer generated always as identity primary key,
  dimension text not null unique,
  known_since timestamptz not null
);

create view tidemark.erasures as
  select id, dimension, erased_at, erased_by,
         case when columns is not null then array(select jsonb_array_elements_text(columns)) end as columns,
         row_count, surrogate_keys
  from tidemark.state_erasures;

-- Its callers need no privilege on the state tables.
create function tidemark.check_known_at(system_time_id integer, known_at timestamptz) returns boolean
language plpgsql stable parallel safe security definer set search_path = pg_catalog, pg_temp as $$
declare
  stored tidemark.state_system_times;
begin
  select * into stored from tidemark.state_system_times where id = system_time_id;
  if known_at < stored.known_since then
    raise exception 'the superseded rows of % are kept only from % on', stored.dimension, stored.known_since
      using errcode = 'invalid_parameter_value', hint = 'Earlier ones were pruned, or precede `system_time`.';
  end if;
  return true;
end $$;

-- The child's columns that hold the parent's key.
alter table tidemark.state_lookups add key_columns jsonb;

-- Unresolves the lookup in the child's rows t that have one of `surrogate_keys` and meet `condition`.
create function tidemark.unresolve_lookup(lookup tidemark.state_lookups, surrogate_keys bigint[], condition text)
returns bigint language plpgsql as $$
declare
  child_table regclass := lookup.child_table;
  selection text := format('t.%I = any ($2) and %s', lookup.column_name, condition);
  superseded_table regclass := (
    select to_regclass('tidemark.superseded_' || s.id)
    from tidemark.state_system_times s join tidemark.state_dimensions d on d.name = s.dimension
    where d.id = lookup.dimension_id);
  column_list text;
  updated_count bigint;
begin
  if superseded_table is null then
    execute format('update %s t set %I = $1 where %s', child_table, lookup.column_name, selection)
      using lookup.unresolved_key, surrogate_keys;
  else
    select string_agg(quote_ident(attname), ', ') into column_list
    from pg_catalog.pg_attribute c join pg_catalog.pg_attribute s using (attname, attisdropped)
    where (c.attrelid, s.attrelid) = (child_table, superseded_table) and c.attnum > 0 and not attisdropped;
    execute format(
      'with superseded as (insert into %1$s (%2$s, scd_known_to) select %2$s, now() from %3$s t '
      'where %4$s and t.scd_known_from < now()) '
      'update %3$s t set %5$I = $1, scd_known_from = greatest(t.scd_known_from, now()) where %4$s',
      superseded_table, column_list, child_table, selection, lookup.column_name)
      using lookup.unresolved_key, surrogate_keys;
  end if;
  get diagnostics updated_count = row_count;
  return updated_count;
end $$;

-- Unresolves the lookups whose foreign key would prevent the removal of these rows. The child resolves them again.
create or replace function tidemark.detach_lookups(parent_name text, parent_table oid, surrogate_keys bigint[])
returns void language plpgsql as $$
begin
  perform tidemark.unresolve_lookup(l, surrogate_keys, 'true')
  from tidemark.state_lookups l
  where l.parent = parent_name and exists (
    select from pg_catalog.pg_constraint c
    join pg_catalog.pg_attribute a on a.attrelid = c.conrelid and a.attnum = any (c.conkey)
    where c.conrelid = to_regclass(l.child_table) and c.confrelid = parent_table and a.attname = l.column_name);
end $$;

-- Unresolves every lookup of one parent key, through the child's index. Returns the number of updated rows.
create function tidemark.detach_parent_key(parent_name text, surrogate_keys bigint[], key_texts text[])
returns bigint language plpgsql as $$
declare
  lookup tidemark.state_lookups;
  updated_count bigint := 0;
begin
  for lookup in select * from tidemark.state_lookups
                where parent = parent_name and to_regclass(child_table) is not null order by id loop
    -- A batch of the child that has already read the parent's rows must commit first.
    execute format('lock table %s in share row exclusive mode', lookup.child_table);
    begin
      updated_count := updated_count + tidemark.unresolve_lookup(lookup, surrogate_keys, (
        select string_agg(format('t.%I = %L', name, key_texts[ordinal]), ' and ')
        from jsonb_array_elements_text(lookup.key_columns) with ordinality k (name, ordinal)));
    exception when data_exception then
      -- The child's column has a type that cannot parse the key's text.
      updated_count := updated_count + tidemark.unresolve_lookup(lookup, surrogate_keys, 'true');
    end;
  end loop;
  return updated_count;
end $$;

-- A hash of `key` and a Bloom filter of `keys`, so that an erasure need not compare those. NULL matches every key.
alter table tidemark.state_corrections add key_hash bigint;
alter table tidemark.state_new_members add key_filter bytea;
alter table tidemark.state_new_members alter key_filter set storage external;

-- An erasure sets a new member's elements to NULL.
create or replace view tidemark.corrections as
  select c.id, d.name as dimension, c.key, c.valid_from, c.valid_to, c.old_scd_key, c.new_scd_key, c.corrected_at
  from tidemark.state_corrections c join tidemark.state_dimensions d on d.id = c.dimension_id
  union all
  select -(m.id << 24 | u.member_number), d.name, u.key::jsonb, u.valid_from, u.valid_to, null, u.surrogate_key,
         m.corrected_at
  from tidemark.state_new_members m join tidemark.state_dimensions d on d.id = m.dimension_id,
       unnest(m.keys, m.valid_from, m.valid_to, m.surrogate_keys)
         with ordinality u (key, valid_from, valid_to, surrogate_key, member_number)
  where u.key is not null;
