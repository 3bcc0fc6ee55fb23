-- A NULL for the loaded value $1 makes every row new. The result is a bitmap of row indexes, 32 to a word.
select row_index / 32, bit_or(1::bigint << (row_index % 32)::integer), bool_or(is_new)
from (
  select row_index, is_new, value < max(value) over (partition by key order by row_index) as is_overtaken,
         row_number() over (partition by key, is_new order by value desc, row_index desc) as recency
  from (select *, coalesce(value > $1::bigint, true) as is_new from pg_temp.row_order) r
) r
where is_overtaken or not is_new and recency > 1
group by 1
