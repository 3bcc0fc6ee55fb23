-- Floating point that is cast to text must keep its digits, and strings must end where sql_lexer.h ends them. A locked
-- reference table becomes a retry, so that the wait is logged and the process can stop.
select set_config('timezone', $1, false), set_config('extra_float_digits', '1', false),
       set_config('standard_conforming_strings', 'on', false), set_config('lock_timeout', '5s', false),
       set_config('plan_cache_mode', 'force_generic_plan', false),
       set_config('default_transaction_read_only', 'on', false)
