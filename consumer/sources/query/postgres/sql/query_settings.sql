-- Floating point that is cast to text must keep its digits.
select set_config('timezone', $1, false), set_config('extra_float_digits', '1', false)
