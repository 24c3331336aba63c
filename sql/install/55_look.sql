
-- Anyone may call these. Each checks the caller's rights to the brokers, the profile or the stream.
CREATE FUNCTION kafka_topics(brokers text DEFAULT NULL, profile text DEFAULT NULL)
RETURNS TABLE (topic text, partitions integer, messages bigint)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION kafka_topics IS 'the topics of a Kafka cluster, and how much each holds';

CREATE FUNCTION kafka_sample(
    topic text, brokers text DEFAULT NULL, profile text DEFAULT NULL, n integer DEFAULT 10,
    start_from text DEFAULT NULL,
    OUT partition integer, OUT message_offset bigint, OUT message_time timestamptz, OUT key bytea,
    OUT value bytea, OUT text text, OUT headers jsonb, OUT topic text)
RETURNS SETOF record
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION kafka_sample IS 'some messages of a topic, by default its newest; consumes nothing';

CREATE FUNCTION kafka_stream_preview(name text, samples text[] DEFAULT NULL, n integer DEFAULT 10)
RETURNS TABLE (message text, rows jsonb, error text)
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION kafka_stream_preview IS 'the rows that a stream would make of some messages; writes nothing';
