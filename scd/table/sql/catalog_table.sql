-- Of table $1: whether its rows have an xmin, whether row-level security applies to this role, whether a publication
-- forbids updates because the table has no replica identity, and whether it has a BEFORE trigger on rows.
select relkind in ('r', 'p'), row_security_active(c.oid),
       relreplident = 'd' and not exists (select from pg_index where indrelid = c.oid and indisprimary)
         and exists (select from pg_publication p where (pubupdate or pubdelete) and c.oid in (
                       select relid from pg_get_publication_tables(p.pubname::text))),
       exists (select from pg_trigger where tgtype & 3 = 3 and tgenabled <> 'D'
               and (tgrelid = c.oid or tgrelid in (select relid from pg_partition_tree(c.oid))))
from pg_class c where oid = $1
