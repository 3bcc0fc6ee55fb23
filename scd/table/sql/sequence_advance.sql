-- Advances sequence $1 to at least $2, then by the smaller of $3 and 1% of the numbers that remain up to $4.
select setval($1, last + greatest(0, least($3::bigint, (least(seqmax, $4::bigint) - last) / 100)))
from pg_sequence, greatest(pg_sequence_last_value($1), $2::bigint) last
where seqrelid = $1::regclass and seqincrement > 0 and last > 0 and has_sequence_privilege(seqrelid, 'update')
