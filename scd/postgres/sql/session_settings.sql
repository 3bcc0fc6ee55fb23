-- Disables the timeouts set for the database or the role, which are meant for interactive users. Timeouts from the
-- connection string are kept. An asynchronous commit could be lost after tidemark has reported success.
select set_config(name, case name when 'synchronous_commit' then 'on' else '0' end, false)
from pg_settings
where name = 'synchronous_commit' and setting = 'off'
   or name in ('statement_timeout', 'lock_timeout', 'idle_session_timeout', 'idle_in_transaction_session_timeout',
               'transaction_timeout') and setting <> '0' and source <> 'client';
set datestyle = iso;
set jit = off;
set default_transaction_isolation = 'read committed'
