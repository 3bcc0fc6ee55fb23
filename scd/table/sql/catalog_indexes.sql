-- For each index of table $1: its name, its leading columns, and every column that it reads, including in its
-- predicate. Column names are delimited by the byte 1, which is assumed not to occur in a name.
select i.indexrelid::regclass::text, am.amname = 'btree' and i.indisvalid and i.indpred is null,
       (select string_agg(coalesce(a.attname, '') || chr(1), '' order by k.ordinal)
        from unnest(i.indkey::int2[]) with ordinality k (attnum, ordinal)
        left join pg_attribute a on (a.attrelid, a.attnum) = (i.indrelid, k.attnum) where k.ordinal <= i.indnkeyatts),
       (select chr(1) || string_agg(a.attname || chr(1), '') from pg_attribute a
        where a.attrelid = i.indrelid and (a.attnum = any (i.indkey::int2[]) or exists (
          select from pg_depend d where (d.classid, d.objid) = ('pg_class'::regclass, i.indexrelid)
                                    and (d.refobjid, d.refobjsubid) = (a.attrelid, a.attnum)))),
       coalesce((select format('alter table %s drop constraint %I', i.indrelid::regclass, conname) from pg_constraint
                 where (conindid, conrelid) = (i.indexrelid, i.indrelid) and contype <> 'f'),
                format('drop index %s', i.indexrelid::regclass)),
       i.indisunique
from pg_index i join pg_class c on c.oid = i.indexrelid join pg_am am on am.oid = c.relam
where i.indrelid = to_regclass($1)
