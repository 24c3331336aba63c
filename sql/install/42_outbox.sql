CREATE VIEW kafka_stream.outbox_holds AS
SELECT s.srvname::text AS profile,
       CASE WHEN p.origin <> this.origin OR EXISTS (
                SELECT FROM kafka_stream.outbox o WHERE o.profile = s.srvname::text AND o.origin <> this.origin)
            THEN 'this database is a restored dump or a copy' ELSE p.held
       END AS reason
FROM kafka_stream.this_origin this, pg_catalog.pg_foreign_server s
LEFT JOIN kafka_stream.publishers p ON p.profile = s.srvname::text;

-- The rows of a held outbox that may have been published already.
CREATE VIEW kafka_stream.outbox_doubts AS
SELECT o.profile, o.topic, o.id, o.messages
FROM kafka_stream.this_origin this, kafka_stream.outbox o LEFT JOIN kafka_stream.publishers p USING (profile)
WHERE o.origin <> this.origin OR (p.held IS NOT NULL AND (o.id <= p.doubt_through OR o.id = ANY (p.batch_rows)));

CREATE FUNCTION kafka_stream.publisher_trouble(profile oid) RETURNS text
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'kafka_stream_publisher_trouble';

CREATE VIEW kafka_stream.outbox_status WITH (security_barrier) AS
SELECT s.srvname::text COLLATE "default" AS profile, backlog.topic COLLATE "default",
       CASE WHEN hold.reason IS NOT NULL THEN 'held' WHEN backlog.topic IS NULL THEN 'idle'
            WHEN trouble.of_worker IS NOT NULL THEN 'waiting' WHEN trouble.error IS NOT NULL THEN 'retrying'
            ELSE 'publishing'
       END AS state,
       coalesce(backlog.messages, 0) AS messages, coalesce(backlog.bytes, 0) AS bytes, backlog.oldest,
       CASE WHEN hold.reason IS NULL THEN 0 ELSE (
           SELECT coalesce(pg_catalog.sum(d.messages), 0) FROM kafka_stream.outbox_doubts d
           WHERE d.profile = s.srvname::text AND d.topic = backlog.topic)
       END AS in_doubt,
       coalesce(hold.reason, CASE WHEN backlog.topic IS NOT NULL THEN coalesce(trouble.of_worker, trouble.error) END)
           COLLATE "default" AS last_error,
       coalesce(p.published, 0) AS profile_published
FROM pg_catalog.pg_foreign_server s
JOIN kafka_stream.outbox_holds hold ON hold.profile = s.srvname::text
LEFT JOIN kafka_stream.publishers p ON p.profile = s.srvname::text
LEFT JOIN LATERAL (
    SELECT o.topic, pg_catalog.sum(o.messages), pg_catalog.sum(pg_catalog.octet_length(o.payload)),
           pg_catalog.min(o.written_at)
    FROM kafka_stream.outbox o WHERE o.profile = s.srvname::text GROUP BY o.topic
) backlog (topic, messages, bytes, oldest) ON true,
LATERAL (
    SELECT kafka_stream.publisher_trouble(s.oid),
           (SELECT e.error FROM kafka_stream.outbox_errors e
            WHERE e.profile = s.srvname::text AND e.topic IN ('', backlog.topic) ORDER BY e.topic LIMIT 1)
) trouble (of_worker, error)
WHERE (p.profile IS NOT NULL OR backlog.topic IS NOT NULL)
  AND (pg_catalog.has_server_privilege(s.oid, 'USAGE') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'))
ORDER BY 1, 2;
COMMENT ON VIEW kafka_stream.outbox_status IS 'what waits to be published to each topic, and what holds it up';

CREATE FUNCTION kafka_outbox_wait(timeout interval DEFAULT '1 minute', topic text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_outbox_wait IS 'wait until what has been committed to the outbox is in Kafka';

CREATE FUNCTION kafka_outbox_resume(profile text DEFAULT NULL, in_doubt text DEFAULT 'publish')
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_outbox_resume IS 'end a hold, and publish or discard what may be in Kafka already';

CREATE FUNCTION kafka_outbox_discard(
    profile text, topic text, larger_than integer DEFAULT NULL, partition integer DEFAULT NULL,
    written_before timestamptz DEFAULT NULL, has_key boolean DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_outbox_discard IS 'give up waiting messages of a topic: those that meet every condition given';
