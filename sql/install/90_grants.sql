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

GRANT SELECT ON
    kafka_stream.streams, kafka_stream.mappings, kafka_stream.offsets, kafka_stream.dead_letters,
    kafka_stream.events, kafka_stream.known_fields, kafka_stream.made_partitions, kafka_stream.watched_streams,
    kafka_stream.partitions, kafka_stream.status, kafka_stream.workers, kafka_stream.throughput,
    kafka_stream.outbox, kafka_stream.publishers, kafka_stream.outbox_status
TO PUBLIC;

-- Without this, only a superuser could dump the database.
GRANT SELECT ON kafka_stream.dead_letters_id_seq, kafka_stream.events_id_seq, kafka_stream.outbox_id_seq TO PUBLIC;

CREATE FUNCTION kafka_stream.set_owner_rights(role oid, granted boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE oid = role) THEN
        EXECUTE format('%s UPDATE (value), DELETE ON kafka_stream.dead_letters %s %s',
                       CASE WHEN granted THEN 'GRANT' ELSE 'REVOKE' END,
                       CASE WHEN granted THEN 'TO' ELSE 'FROM' END, role::regrole);
    END IF;
END $$;
REVOKE ALL ON FUNCTION kafka_stream.set_owner_rights FROM PUBLIC;
