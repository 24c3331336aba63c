-- OFFSET keeps this from being updatable, which would be a way round the policies.
CREATE VIEW kafka_stream.watched_streams WITH (security_barrier) AS
SELECT name FROM kafka_stream.streams
WHERE pg_catalog.pg_has_role(owner::oid, 'USAGE') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE')
OFFSET 0;

ALTER TABLE kafka_stream.streams ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.mappings ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.known_fields ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.offsets ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.dead_letters ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.events ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.made_partitions ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.controls ENABLE ROW LEVEL SECURITY;

-- With these checks, not even pg_write_all_data can give a stream to another role or change its settings.
CREATE POLICY own ON kafka_stream.streams FOR SELECT USING (pg_catalog.pg_has_role(owner::oid, 'USAGE'));
-- The rest follow from that one. They name no view, as pg_dump refuses to read through any.
CREATE POLICY own ON kafka_stream.mappings FOR SELECT USING (stream IN (SELECT name FROM kafka_stream.streams));
CREATE POLICY own ON kafka_stream.known_fields FOR SELECT USING (stream IN (SELECT name FROM kafka_stream.streams));
CREATE POLICY own ON kafka_stream.events FOR SELECT USING (stream IN (SELECT name FROM kafka_stream.streams));
CREATE POLICY own ON kafka_stream.made_partitions FOR SELECT USING (stream IN (SELECT name FROM kafka_stream.streams));
CREATE POLICY watched ON kafka_stream.offsets FOR SELECT
    USING (pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE') OR stream IN (SELECT name FROM kafka_stream.streams));
CREATE POLICY own ON kafka_stream.dead_letters FOR SELECT USING (stream IN (SELECT name FROM kafka_stream.streams));
CREATE POLICY correct ON kafka_stream.dead_letters FOR UPDATE
    USING (stream IN (SELECT name FROM kafka_stream.streams));
CREATE POLICY discard ON kafka_stream.dead_letters FOR DELETE
    USING (stream IN (SELECT name FROM kafka_stream.streams));
