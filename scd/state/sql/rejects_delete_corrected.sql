-- Deletes the rejects whose event digest is in $2, the digests of the rows that run $4 has loaded from stream $3. A
-- reject from the same file or run is a second row with that key and time, which was not corrected, so it is kept.
delete from tidemark.state_rejects
where dimension_id = $1 and event_digest = any ($2::bigint[])
  and (topic <> $3 or topic = 'query' and rejected_at < (select started_at from tidemark.state_runs where id = $4))
