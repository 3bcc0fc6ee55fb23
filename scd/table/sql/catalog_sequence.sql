-- The sequence of column $2 of table $1, and whether tidemark may allocate a range of numbers from it in one call.
with found as (
  select coalesce(pg_get_serial_sequence($1, $2)::regclass::oid, (
           select d.refobjid from pg_attrdef ad
           join pg_attribute a on (a.attrelid, a.attnum) = (ad.adrelid, ad.adnum)
           join pg_depend d on (d.classid, d.objid, d.refclassid) = ('pg_attrdef'::regclass, ad.oid, 'pg_class'::regclass)
           join pg_sequence s on s.seqrelid = d.refobjid
           where ad.adrelid = to_regclass($1) and a.attname = $2 limit 1)) as id
)
select id::regclass::text,
       pg_get_serial_sequence($1, $2) is not null and seqincrement = 1 and seqcache = 1 and not seqcycle
         and has_sequence_privilege(id, 'update')
from found join pg_sequence on seqrelid = id
