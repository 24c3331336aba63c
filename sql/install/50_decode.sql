
-- Volatile and not parallel safe: a mapping may call any function, and decoding runs in a subtransaction.
CREATE FUNCTION kafka_decode(
    rowtype anyelement, value bytea, format text DEFAULT 'json', mapping jsonb DEFAULT NULL,
    options jsonb DEFAULT NULL, profile text DEFAULT NULL)
RETURNS SETOF anyelement
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION kafka_decode IS 'the rows that a stream would make of one message';

CREATE FUNCTION kafka_decode_text(
    rowtype anyelement, value text, format text DEFAULT 'json', mapping jsonb DEFAULT NULL,
    options jsonb DEFAULT NULL, profile text DEFAULT NULL)
RETURNS SETOF anyelement
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION kafka_decode_text IS 'the rows that a stream would make of one message, given as text';
