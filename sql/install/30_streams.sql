CREATE FUNCTION kafka_stream_create(
    name text, topic text, target text, brokers text DEFAULT NULL, profile text DEFAULT NULL,
    format text DEFAULT 'json', mode text DEFAULT NULL, mapping jsonb DEFAULT NULL,
    start_from text DEFAULT 'earliest', options jsonb DEFAULT NULL, create_table boolean DEFAULT false,
    start boolean DEFAULT true, connect boolean DEFAULT true, or_replace boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_stream_create IS 'start loading a Kafka topic into a table';

CREATE FUNCTION kafka_stream_alter(
    name text, topic text DEFAULT NULL, target text DEFAULT NULL, brokers text DEFAULT NULL,
    profile text DEFAULT NULL, format text DEFAULT NULL, mode text DEFAULT NULL, options jsonb DEFAULT NULL,
    owner text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_stream_alter IS 'change a stream; options are merged, and a JSON null unsets one';

CREATE FUNCTION kafka_stream_drop(name text, if_exists boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_stream_drop IS 'remove a stream with its offsets and dead letters, but not its table';

CREATE FUNCTION kafka_stream_pause(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_stream_pause IS 'stop loading, but keep the lag current';

CREATE FUNCTION kafka_stream_stop(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_stream_stop IS 'stop loading, and let go of the worker and the connection';

CREATE FUNCTION kafka_stream_start(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_stream_start IS 'set a paused, stopped or failed stream running';

CREATE FUNCTION kafka_stream_resume(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'kafka_stream_start';
COMMENT ON FUNCTION kafka_stream_resume IS 'set a paused, stopped or failed stream running';

CREATE FUNCTION kafka_stream_skip(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_stream_skip IS 'get a failed stream past the message or the gap that stopped it';

CREATE FUNCTION kafka_stream_wait(name text, timeout interval DEFAULT '1 minute')
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_stream_wait IS 'wait until all that is in the topic now has been accounted for';

CREATE FUNCTION kafka_offset_reset(name text, to_position text, dry_run boolean DEFAULT false)
RETURNS TABLE (
    reset_id uuid, topic text, partition integer, kafka_oldest bigint, kafka_newest bigint, next_offset bigint,
    consume_from bigint, replayed bigint, skipped bigint, dead_letters bigint)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_offset_reset IS 'move a stream to another position in its topic';

CREATE FUNCTION kafka_dead_letter_retry(name text, ids bigint[] DEFAULT NULL, overwrite boolean DEFAULT false)
RETURNS TABLE (id bigint, loaded boolean, error text) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_dead_letter_retry IS 'load dead letters under the stream''s present settings';

-- The writer's statements read a batch through these. They are volatile, as Citus would otherwise evaluate
-- them where the batch is not.
CREATE FUNCTION kafka_stream.batch_rows() RETURNS SETOF integer
LANGUAGE c VOLATILE ROWS 1 AS 'MODULE_PATHNAME', 'kafka_stream_batch_rows';

CREATE FUNCTION kafka_stream.batch_value(row_index integer, column_index integer, type_of anyelement)
RETURNS anyelement LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'kafka_stream_batch_value';

CREATE FUNCTION kafka_stream.batch_field(row_index integer, column_index integer, type_of anyelement)
RETURNS anyelement LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'kafka_stream_batch_field';

CREATE FUNCTION kafka_stream.batch_has(row_index integer, column_index integer)
RETURNS boolean LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'kafka_stream_batch_has';

-- In an upsert, the fields in a @rest column are kept when a message lacks them, as columns are.
CREATE FUNCTION kafka_stream.merge_rest(stored jsonb, rest jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE
RETURN CASE WHEN pg_catalog.jsonb_typeof(stored) = 'object' THEN stored || rest ELSE rest END;

-- Streams follow their targets through DDL.
CREATE FUNCTION kafka_stream.follow_ddl() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'kafka_stream_follow_ddl';

CREATE EVENT TRIGGER kafka_stream_drops ON sql_drop EXECUTE FUNCTION kafka_stream.follow_ddl();
CREATE EVENT TRIGGER kafka_stream_alters ON ddl_command_end
WHEN TAG IN ('ALTER TABLE', 'ALTER VIEW', 'ALTER FOREIGN TABLE') EXECUTE FUNCTION kafka_stream.follow_ddl();
ALTER EVENT TRIGGER kafka_stream_drops ENABLE ALWAYS;
ALTER EVENT TRIGGER kafka_stream_alters ENABLE ALWAYS;
