-- The foreign keys that would delete or update rows of other tables when a row of table $1, with the alias t, is
-- deleted.
select c.conrelid::regclass::text,
       format('exists (select from %s f where %s)', c.conrelid::regclass,
              (select string_agg(format('f.%I = t.%I', f.attname, t.attname), ' and ')
               from unnest(c.conkey, c.confkey) k (referencing_attnum, referenced_attnum)
               join pg_attribute f on (f.attrelid, f.attnum) = (c.conrelid, k.referencing_attnum)
               join pg_attribute t on (t.attrelid, t.attnum) = (c.confrelid, k.referenced_attnum))),
       c.oid
from pg_constraint c
where c.confrelid = to_regclass($1) and c.contype = 'f' and c.confdeltype in ('c', 'n', 'd') and c.conparentid = 0
