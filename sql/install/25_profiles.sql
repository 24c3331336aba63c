CREATE FUNCTION kafka_profile_create(
    name text, brokers text, options jsonb DEFAULT NULL, or_replace boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_profile_create IS 'store the addresses and credentials of a Kafka cluster under a name';

CREATE FUNCTION kafka_profile_alter(name text, brokers text DEFAULT NULL, options jsonb DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_profile_alter IS 'change a profile; options are merged, and a JSON null unsets one';

CREATE FUNCTION kafka_profile_drop(name text, if_exists boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_profile_drop IS 'remove a profile that no stream or foreign table uses';

CREATE FUNCTION kafka_profile_test(name text) RETURNS TABLE (step text, ok boolean, detail text)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_profile_test IS 'connect with a profile, and say how far that got';

-- The rules that a validator cannot apply, as it is not told whose options it sees.
CREATE FUNCTION kafka_stream.follow_profile_ddl() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'kafka_stream_follow_profile_ddl';

CREATE EVENT TRIGGER kafka_stream_profile_drops ON sql_drop EXECUTE FUNCTION kafka_stream.follow_profile_ddl();
CREATE EVENT TRIGGER kafka_stream_profile_alters ON ddl_command_end
WHEN TAG IN ('ALTER SERVER', 'CREATE USER MAPPING', 'ALTER USER MAPPING', 'DROP USER MAPPING')
EXECUTE FUNCTION kafka_stream.follow_profile_ddl();
ALTER EVENT TRIGGER kafka_stream_profile_drops ENABLE ALWAYS;
ALTER EVENT TRIGGER kafka_stream_profile_alters ENABLE ALWAYS;
