-- What the workers say in shared memory, for the streams that the caller may watch.
CREATE FUNCTION kafka_stream.live_streams()
RETURNS TABLE (
    stream text, revision bigint, state text, state_since timestamptz, rows_per_second double precision,
    last_error text, blocked_by integer[])
LANGUAGE c AS 'MODULE_PATHNAME', 'kafka_stream_live_streams';

CREATE FUNCTION kafka_stream.live_partition(
    stream text, topic text, partition integer,
    OUT oldest bigint, OUT newest bigint, OUT caught_up_at timestamptz, OUT pid integer)
RETURNS SETOF record LANGUAGE c STRICT ROWS 1 AS 'MODULE_PATHNAME', 'kafka_stream_live_partition';

CREATE VIEW kafka_stream.partitions WITH (security_barrier) AS
SELECT o.stream, o.topic, o.partition, o.next_offset,
       live.oldest AS kafka_oldest, known.newest AS kafka_newest, known.newest - o.next_offset AS lag,
       CASE WHEN known.newest = o.next_offset THEN interval '0'
            WHEN known.newest > o.next_offset AND behind.since IS NOT NULL
            THEN greatest(pg_catalog.clock_timestamp() - behind.since, interval '0')
       END AS lag_time,
       live.pid
FROM kafka_stream.offsets o
LEFT JOIN LATERAL kafka_stream.live_partition(o.stream, o.topic, o.partition) live ON true,
-- A worker may have loaded past the end that it last asked Kafka for.
LATERAL (SELECT CASE WHEN live.newest IS NOT NULL THEN greatest(live.newest, o.next_offset) END) known (newest),
LATERAL (SELECT greatest(live.caught_up_at, CASE WHEN o.last_message_ms < 1e14
                THEN pg_catalog.to_timestamp(o.last_message_ms::double precision / 1000::double precision) END)
        ) behind (since)
WHERE o.selected AND o.stream IN (TABLE kafka_stream.watched_streams);
COMMENT ON VIEW kafka_stream.partitions IS 'the offsets and lag of each partition';

CREATE VIEW kafka_stream.status WITH (security_barrier) AS
SELECT s.name AS stream,
       CASE WHEN c.wanted = 'running' THEN coalesce(live.state, CASE WHEN unseen.is_overdue THEN 'waiting' ELSE 'starting' END)
            ELSE coalesce(c.wanted, 'stopped')
       END AS state,
       CASE WHEN c.wanted = 'running' THEN greatest(live.state_since, c.since) ELSE c.since END AS state_since,
       lags.lag, lags.lag_time,
       counts.messages, counts.rows, counts.skipped, counts.rejected,
       coalesce(live.rows_per_second, 0) AS rows_per_second,
       counts.last_batch_at,
       coalesce(pg_catalog.rtrim(failed.error, '.') || '. ' || failed.advice, live.last_error, CASE
           WHEN c.wanted = 'running' AND live.state IS NULL AND pg_catalog.pg_is_in_recovery()
           THEN 'this server is a standby'
           WHEN c.wanted = 'running' AND live.state IS NULL AND unseen.is_overdue
           THEN 'no worker has taken the stream: commit the change, or raise max_worker_processes'
       END) AS last_error,
       failed.failed_partition, failed.failed_offset,
       live.blocked_by,
       CASE WHEN pg_catalog.pg_has_role(s.owner::oid, 'USAGE') THEN coalesce(c.unmapped_fields, '{}')
       END AS unmapped_fields,
       s.topic, s.target
FROM kafka_stream.streams s
LEFT JOIN kafka_stream.controls c
    ON c.stream = s.name
   AND c.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
LEFT JOIN LATERAL (
    -- An error about a message may quote its values, which a monitoring role must not see.
    SELECT CASE WHEN c.failure <> 'message' OR pg_catalog.pg_has_role(s.owner::oid, 'USAGE') THEN c.error
                ELSE 'error ' || c.sqlstate || ', whose text only the stream''s owner can see'
           END AS error,
           c.advice, c.failed_partition, c.failed_offset
    WHERE c.wanted = 'failed'
) failed ON true
LEFT JOIN kafka_stream.live_streams() live ON live.stream = s.name AND live.revision = c.revision,
LATERAL (
    SELECT pg_catalog.now() - greatest(c.since, pg_catalog.pg_postmaster_start_time()) > interval '5s'
) unseen (is_overdue),
LATERAL (
    SELECT CASE WHEN pg_catalog.every(p.lag IS NOT NULL) THEN pg_catalog.sum(p.lag)::bigint END AS lag,
           CASE WHEN pg_catalog.every(p.lag IS NOT NULL) THEN pg_catalog.max(p.lag_time) END AS lag_time
    FROM kafka_stream.partitions p WHERE p.stream = s.name
) lags,
LATERAL (
    SELECT coalesce(pg_catalog.sum(o.messages)::bigint, 0) AS messages,
           coalesce(pg_catalog.sum(o.rows)::bigint, 0) AS rows,
           coalesce(pg_catalog.sum(o.skipped)::bigint, 0) AS skipped,
           coalesce(pg_catalog.sum(o.rejected)::bigint, 0) AS rejected,
           pg_catalog.max(o.last_batch_at) AS last_batch_at
    FROM kafka_stream.offsets o WHERE o.stream = s.name
) counts
WHERE s.name IN (TABLE kafka_stream.watched_streams)
ORDER BY s.name;
COMMENT ON VIEW kafka_stream.status IS 'the state, lag and counters of each stream';
