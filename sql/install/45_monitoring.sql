CREATE FUNCTION kafka_stream.live_workers()
RETURNS TABLE (
    pid integer, owner oid, streams text[], started_at timestamptz, exited_at timestamptz, exit_reason text,
    rows_per_second double precision, last_poll_at timestamptz, rdkafka_stats jsonb)
LANGUAGE c AS 'MODULE_PATHNAME', 'kafka_stream_live_workers';

CREATE VIEW kafka_stream.workers AS
SELECT pid, streams, started_at, exited_at, exit_reason, rows_per_second, last_poll_at, rdkafka_stats,
       owner::regrole
FROM kafka_stream.live_workers()
ORDER BY started_at;
COMMENT ON VIEW kafka_stream.workers IS 'this database''s workers, running and exited';

CREATE FUNCTION kafka_worker_forget(pid integer) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_worker_forget IS 'remove an exited worker from kafka_stream.workers';

CREATE FUNCTION kafka_stream.live_throughput(stream text)
RETURNS TABLE (at timestamptz, rows bigint, bytes bigint, lag bigint)
LANGUAGE c STRICT ROWS 360 AS 'MODULE_PATHNAME', 'kafka_stream_live_throughput';

CREATE VIEW kafka_stream.throughput AS
SELECT watched.name AS stream, period.*
FROM kafka_stream.watched_streams watched, kafka_stream.live_throughput(watched.name) period;
COMMENT ON VIEW kafka_stream.throughput IS 'what each stream has loaded in each ten seconds of the last hour';

CREATE FUNCTION kafka_stream.metric_label(name text, value text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN pg_catalog.concat(name, '="', pg_catalog.replace(pg_catalog.replace(pg_catalog.replace(
    value, E'\\', E'\\\\'), '"', E'\\"'), E'\n', E'\\n'), '"');

CREATE FUNCTION kafka_metrics() RETURNS text LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
WITH status AS MATERIALIZED (
    SELECT *, kafka_stream.metric_label('stream', stream) AS labels FROM kafka_stream.status
), samples (name, help, labels, value) AS (
    SELECT metric.name, metric.help, labels, metric.value
    FROM status, LATERAL (VALUES
        ('messages_total', 'Messages accounted for.', messages::numeric),
        ('rows_total', 'Rows of the messages that were loaded.', rows),
        ('skipped_total', 'Messages that gave no row.', skipped),
        ('rejected_total', 'Messages that became dead letters.', rejected),
        ('lag', 'Offsets not yet loaded.', lag),
        ('lag_seconds', 'How long the stream has been behind.', extract(epoch FROM lag_time)),
        ('rows_per_second', 'Rows loaded in a second, lately.', round(rows_per_second::numeric, 1)),
        ('last_batch_timestamp_seconds', 'When the last batch committed.', extract(epoch FROM last_batch_at))
    ) metric (name, help, value)
    UNION ALL
    SELECT 'state', '1 for the state that the stream is in.',
           labels || ',' || kafka_stream.metric_label('state', possible), (state = possible)::integer
    FROM status, unnest('{starting,running,retrying,waiting,paused,stopped,failed}'::text[]) possible
    UNION ALL
    SELECT metric.name, metric.help,
           concat_ws(',', kafka_stream.metric_label('stream', stream), kafka_stream.metric_label('topic', topic),
                     kafka_stream.metric_label('partition', partition::text)),
           metric.value
    FROM kafka_stream.partitions, LATERAL (VALUES
        ('partition_next_offset', 'The next offset to load.', next_offset),
        ('partition_lag', 'Offsets of the partition not yet loaded.', lag)
    ) metric (name, help, value)
    UNION ALL
    SELECT metric.name, metric.help, kafka_stream.metric_label('profile', profile), metric.value
    FROM (SELECT profile, sum(messages) AS messages, sum(bytes) AS bytes, min(oldest) AS oldest,
                 bool_or(state = 'held') AS held, count(*) FILTER (WHERE state = 'retrying') AS retrying,
                 max(profile_published) AS published
          FROM kafka_stream.outbox_status GROUP BY profile) outbox, LATERAL (VALUES
        ('outbox_messages', 'Messages that wait to be published.', messages::numeric),
        ('outbox_bytes', 'The size of the messages that wait.', bytes),
        ('outbox_age_seconds', 'How long the oldest has waited.', coalesce(extract(epoch FROM clock_timestamp() - oldest), 0)),
        ('outbox_held', '1 if the outbox waits for kafka_outbox_resume.', held::integer),
        ('outbox_retrying_topics', 'Topics that an error holds up.', retrying),
        ('outbox_published_total', 'Messages published.', published)
    ) metric (name, help, value)
), families AS (
    SELECT name, format(E'# HELP kafka_stream_%1$s %2$s\n# TYPE kafka_stream_%1$s %3$s\n%4$s', name, help,
                        CASE WHEN name LIKE '%total' THEN 'counter' ELSE 'gauge' END,
                        string_agg(format(E'kafka_stream_%s{%s} %s\n', name, labels, value), '' ORDER BY labels)) AS text
    FROM samples WHERE value IS NOT NULL GROUP BY name, help
)
SELECT coalesce(string_agg(text, '' ORDER BY name), '') FROM families
$$;
COMMENT ON FUNCTION kafka_metrics IS 'the status of the streams and outboxes that the caller may watch, as Prometheus text';
