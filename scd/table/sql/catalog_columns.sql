-- The columns of table $1, with domains resolved to their base types. A BEFORE INSERT trigger may set any column.
with recursive resolved as (
  select attrelid, attnum, attname, atttypid as type, atttypmod as modifier, attgenerated, attcollation,
         attnotnull and not atthasdef and attidentity = '' as required
  from pg_attribute where attrelid = to_regclass($1) and attnum > 0 and not attisdropped
  union all
  select r.attrelid, r.attnum, r.attname, t.typbasetype, greatest(r.modifier, t.typtypmod), r.attgenerated,
         r.attcollation,
         r.required and t.typdefault is null
  from resolved r join pg_type t on t.oid = r.type where t.typtype = 'd'
)
select r.attname, r.type, r.modifier, format_type(r.type, -1), t.typtype = 'e' or t.typname = 'citext',
       r.attgenerated <> '',
       r.required and not exists (select from pg_trigger where tgrelid = r.attrelid and tgtype & 7 = 7), r.attrelid,
       exists (select from pg_collation where oid = r.attcollation and not collisdeterministic)
from resolved r join pg_type t on t.oid = r.type where t.typtype <> 'd' order by r.attnum
