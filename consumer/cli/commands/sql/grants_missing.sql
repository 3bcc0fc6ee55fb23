-- What this role lacks to keep the table $2 in the schema $1 (NULL for the search path's), each as the SQL that gives it.
-- $3 is whether tidemark may create the table, and $4 is its surrogate key.
with target as (
  select s.name, n.oid as schema, c.oid as relation
  from (select coalesce($1::text,
                        (select n.nspname::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
                         where c.relname = $2::text and pg_table_is_visible(c.oid)),
                        current_schema()::text, 'public') as name) s
  left join pg_namespace n on n.nspname = s.name
  left join pg_class c on c.relnamespace = n.oid and c.relname = $2
), state_schema as (
  select max(oid) as schema from pg_namespace where nspname = 'tidemark'
), missing (object, privilege) as (
  select format('database %I', current_database()), 'create' from target t, state_schema o
  where (o.schema is null or t.schema is null and $3::boolean)
    and not has_database_privilege(current_database(), 'create')
  union
  select 'schema tidemark', p from state_schema, unnest(array['usage', 'create']) p where not has_schema_privilege(schema, p)
  union
  select 'all tables in schema tidemark', p
  from state_schema o join pg_class c on c.relnamespace = o.schema, unnest(array['select', 'insert', 'update', 'delete']) p
  where c.relkind = 'r' and not has_table_privilege(c.oid, p)
  union
  select format('schema %I', name), p from target, unnest(array['usage', 'create']) p
  where (p = 'usage' or relation is null and $3) and not has_schema_privilege(schema, p)
  union
  select format('table %I.%I', name, $2), p from target, unnest(array['select', 'insert', 'update', 'delete']) p
  where not has_table_privilege(relation, p)
  union
  select format('sequence %I.%I', t.name, s.relname), p
  from target t join pg_depend d on d.refobjid = t.relation and d.classid = 'pg_class'::regclass
  join pg_class s on s.oid = d.objid
  join pg_attribute a on (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid), unnest(array['usage', 'update']) p
  where case when s.relkind = 'S' and lower(a.attname) = lower($4::text) then not has_sequence_privilege(s.oid, p) end
)
select format('grant %s on %s to %I', string_agg(privilege, ', ' order by privilege), object, current_user)
from missing group by object order by object
