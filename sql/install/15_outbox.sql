-- This table is never dumped, and a copy made from a template has another OID. So the origin differs in a
-- restore and in a copy, and stays the same through a restart, a promotion and pg_upgrade.
CREATE TABLE kafka_stream.installation (id bigint NOT NULL);
INSERT INTO kafka_stream.installation
VALUES (pg_catalog.hashtextextended(pg_catalog.gen_random_uuid()::text, 0::bigint));
COMMENT ON TABLE kafka_stream.installation IS 'internal: tells this database from a restored dump of it';

-- Without the limit the planner expects thousands of rows, and spends half a second compiling outbox_status.
CREATE VIEW kafka_stream.this_origin AS
SELECT i.id # d.oid::bigint AS origin
FROM kafka_stream.installation i, pg_catalog.pg_database d WHERE d.datname = pg_catalog.current_database() LIMIT 1;

CREATE TABLE kafka_stream.outbox (
    id bigserial,
    origin bigint NOT NULL,
    written_at timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    owner regrole NOT NULL,
    messages integer NOT NULL,
    profile text COLLATE "C",
    topic text COLLATE "C",
    subject text,
    schema text,
    payload bytea NOT NULL,
    PRIMARY KEY (profile, topic, id)
);
ALTER TABLE kafka_stream.outbox ALTER payload SET STORAGE EXTERNAL;
COMMENT ON TABLE kafka_stream.outbox IS 'messages that wait to be published, many to a row';

CREATE TABLE kafka_stream.publishers (
    profile text COLLATE "C" PRIMARY KEY,
    origin bigint NOT NULL,
    id text NOT NULL DEFAULT pg_catalog.concat('kafka_stream.', pg_catalog.gen_random_uuid()),
    epoch bigint NOT NULL DEFAULT 0,
    batches bigint NOT NULL DEFAULT 0,
    last_batch text,
    batch text,
    batch_topic text COLLATE "C",
    batch_rows bigint[],
    held text,
    doubt_through bigint,
    published bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 30);
COMMENT ON TABLE kafka_stream.publishers IS 'internal: how far each profile''s outbox has been published';
COMMENT ON COLUMN kafka_stream.publishers.id IS 'the transactional id, and the group that keeps the last batch''s id';
COMMENT ON COLUMN kafka_stream.publishers.epoch IS 'grows with each connection, and fences off earlier workers';
COMMENT ON COLUMN kafka_stream.publishers.batch IS 'the batch that has been claimed, and may be in Kafka';
COMMENT ON COLUMN kafka_stream.publishers.doubt_through IS 'another server may have published the rows up to this';

CREATE TABLE kafka_stream.outbox_errors (
    profile text COLLATE "C",
    topic text COLLATE "C",
    error text NOT NULL,
    PRIMARY KEY (profile, topic)
);
COMMENT ON TABLE kafka_stream.outbox_errors IS 'internal: what holds up a topic, or with no topic a whole profile';

SELECT pg_catalog.pg_extension_config_dump('kafka_stream.outbox', '');
SELECT pg_catalog.pg_extension_config_dump('kafka_stream.outbox_id_seq', '');
SELECT pg_catalog.pg_extension_config_dump('kafka_stream.publishers', '');

ALTER TABLE kafka_stream.installation ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.outbox ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.publishers ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.outbox_errors ENABLE ROW LEVEL SECURITY;

CREATE POLICY own ON kafka_stream.outbox FOR SELECT USING (pg_catalog.pg_has_role(owner::oid, 'USAGE'));
CREATE POLICY usable ON kafka_stream.publishers FOR SELECT USING (profile IN (
    SELECT srvname::text FROM pg_catalog.pg_foreign_server WHERE pg_catalog.has_server_privilege(oid, 'USAGE')));
