-- Anyone can see the lock that each transaction holds on itself. Autovacuum has no role.
select array_agg(l.virtualxid)
from pg_locks l join pg_stat_activity a using (pid)
where l.locktype = 'virtualxid' and l.virtualxid = l.virtualtransaction and l.pid <> pg_backend_pid()
  and a.datname = current_database() and a.usesysid is not null and a.backend_type is distinct from 'walsender'
  and coalesce(l.virtualxid = any($1::text[]), a.xact_start is null)
