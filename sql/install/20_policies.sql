-- ALTER DEFAULT PRIVILEGES may have granted more than is safe: whoever can write these tables can run code
-- as any role.
DO $$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT DISTINCT c.oid::regclass AS relation,
               CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END AS grantee
        FROM pg_class c, aclexplode(c.relacl) acl
        WHERE c.relnamespace = 'kafka_stream'::regnamespace AND acl.grantee <> c.relowner
    LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON %s FROM %s', granted.relation::text, granted.grantee);
    END LOOP;
END $$;

CREATE VIEW kafka_stream.own_streams WITH (security_barrier) AS
SELECT name FROM kafka_stream.streams WHERE pg_catalog.pg_has_role(owner::oid, 'USAGE');

CREATE VIEW kafka_stream.watched_streams WITH (security_barrier) AS
SELECT name FROM kafka_stream.streams
WHERE pg_catalog.pg_has_role(owner::oid, 'USAGE') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE');

ALTER TABLE kafka_stream.streams ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.mappings ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.offsets ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.dead_letters ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.events ENABLE ROW LEVEL SECURITY;
ALTER TABLE kafka_stream.controls ENABLE ROW LEVEL SECURITY;

-- With these checks, not even pg_write_all_data can give a stream to another role or change its settings.
CREATE POLICY own ON kafka_stream.streams FOR SELECT USING (pg_catalog.pg_has_role(owner::oid, 'USAGE'));
CREATE POLICY own ON kafka_stream.mappings FOR SELECT USING (stream IN (TABLE kafka_stream.own_streams));
CREATE POLICY own ON kafka_stream.events FOR SELECT USING (stream IN (TABLE kafka_stream.own_streams));
CREATE POLICY watched ON kafka_stream.offsets FOR SELECT USING (stream IN (TABLE kafka_stream.watched_streams));
CREATE POLICY own ON kafka_stream.dead_letters FOR SELECT USING (stream IN (TABLE kafka_stream.own_streams));
CREATE POLICY correct ON kafka_stream.dead_letters FOR UPDATE USING (stream IN (TABLE kafka_stream.own_streams));
CREATE POLICY discard ON kafka_stream.dead_letters FOR DELETE USING (stream IN (TABLE kafka_stream.own_streams));

GRANT SELECT ON
    kafka_stream.streams, kafka_stream.mappings, kafka_stream.offsets, kafka_stream.dead_letters,
    kafka_stream.events, kafka_stream.own_streams, kafka_stream.watched_streams
TO PUBLIC;
GRANT UPDATE (value), DELETE ON kafka_stream.dead_letters TO PUBLIC;
