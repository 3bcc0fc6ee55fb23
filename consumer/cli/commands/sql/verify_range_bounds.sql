-- The values that divide column $2 of table $1 into $3 ranges of about equal size, in ascending order. Returns none for
-- a small table, or without statistics.
select bounds[1 + i * (cardinality(bounds) - 1) / $3::integer]
from (select s.histogram_bounds::text::text[] as bounds
      from pg_class c join pg_namespace n on n.oid = c.relnamespace
      join pg_stats s on (s.schemaname, s.tablename, s.attname) = (n.nspname, c.relname, $2::name)
      where c.oid = $1::oid and c.reltuples >= 50000 and s.histogram_bounds is not null
      order by s.inherited desc limit 1) histogram,
     generate_series(1, $3::integer - 1) i
order by i
