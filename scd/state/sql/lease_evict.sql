-- Terminates every transaction of the dimension's previous owner. If this role may not terminate one, the caller waits
-- for it.
select pg_terminate_backend(l.pid, 2000)
from pg_locks l join pg_stat_activity a on a.pid = l.pid
where l.locktype = 'advisory' and l.classid = 1953326443 and l.objid = $1::oid and l.objsubid = 2
  and l.mode = 'ShareLock' and l.pid <> pg_backend_pid()
  and l.database = (select oid from pg_database where datname = current_database())
  and (pg_has_role(a.usesysid, 'usage') or pg_has_role('pg_signal_backend', 'usage'))
