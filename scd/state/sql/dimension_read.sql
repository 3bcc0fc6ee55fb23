-- Also reads format 1, whose columns have other names, and whose settings are text.
select id, table_schema, epoch, writers, case when jsonb_typeof(j -> 'settings') = 'string' then '{}' else settings::text end,
       created_table, has_seen_rows, has_streamed, has_undated_deletes, tidemark.micros(cutover),
       tidemark.micros(coalesce(j ->> 'prune_cutoff', j ->> 'horizon')::timestamptz), tidemark.micros(snapshot_at),
       tidemark.micros((j ->> 'oldest_transaction_start')::timestamptz), cluster_id, owner,
       exists (select from pg_locks l
               where l.locktype = 'advisory' and l.objsubid = 1 and l.granted
                 and (l.classid::bigint << 32 | l.objid::bigint) = d.owner),
       tidemark.micros((j ->> 'published_watermark')::timestamptz),
       tidemark.micros((j ->> 'first_message_at')::timestamptz), (j ->> 'needs_surrogate_gap')::boolean
from tidemark.state_dimensions d, to_jsonb(d) j where name = $1
