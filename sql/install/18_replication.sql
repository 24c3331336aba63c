-- A publication FOR ALL TABLES, such as Debezium makes by default, covers the extension's tables too. The server
-- then refuses to update or delete from one that has no key.
ALTER TABLE kafka_stream.known_fields REPLICA IDENTITY FULL;
ALTER TABLE kafka_stream.installation REPLICA IDENTITY FULL;

-- A subscriber must end up as a restored dump does. With the rows that are never dumped, and by chance the same
-- database OID, it would load every message and publish every outbox row a second time.
CREATE FUNCTION kafka_stream.ignore_subscription() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A session can set session_replication_role too.
    IF (SELECT backend_type FROM pg_stat_get_activity(pg_backend_pid())) LIKE 'logical replication%' THEN
        RETURN NULL;
    END IF;
    RETURN NEW;
END $$;
REVOKE ALL ON FUNCTION kafka_stream.ignore_subscription FROM PUBLIC;

CREATE TRIGGER ignore_subscription BEFORE INSERT OR UPDATE ON kafka_stream.controls
FOR EACH ROW EXECUTE FUNCTION kafka_stream.ignore_subscription();
CREATE TRIGGER ignore_subscription BEFORE INSERT ON kafka_stream.installation
FOR EACH ROW EXECUTE FUNCTION kafka_stream.ignore_subscription();
ALTER TABLE kafka_stream.controls ENABLE REPLICA TRIGGER ignore_subscription;
ALTER TABLE kafka_stream.installation ENABLE REPLICA TRIGGER ignore_subscription;
