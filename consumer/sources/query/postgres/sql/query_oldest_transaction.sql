-- A transaction that is not open yet begins after now(). A standby has seen nothing after its last replayed commit.
select (extract(epoch from least(now(), min(xact_start),
                                 case when pg_is_in_recovery() then pg_last_xact_replay_timestamp() end))
        * 1000000)::bigint,
       quote_ident(current_user),
       pg_is_in_recovery(),
       case when count(xact_start) filter (where pid <> pg_backend_pid()) = 0 then pg_current_snapshot()::text end
from pg_stat_activity
where datname = current_database() and backend_type not in ('autovacuum worker', 'walsender')
