-- The table $1 as SQL names it from any search path, its bare name, and each column of its primary key.
select format('%I.%I', n.nspname, c.relname), c.relname, a.attname
from pg_class c join pg_namespace n on n.oid = c.relnamespace
left join pg_constraint p on p.conrelid = c.oid and p.contype = 'p'
left join pg_attribute a on a.attrelid = c.oid and a.attnum = any (p.conkey)
where c.oid = $1::regclass
order by array_position(p.conkey, a.attnum)
