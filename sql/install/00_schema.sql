\echo Use "CREATE EXTENSION kafka_stream" to load this file. \quit

CREATE SCHEMA kafka_stream;
GRANT USAGE ON SCHEMA kafka_stream TO PUBLIC;

CREATE FUNCTION kafka_stream.validate_options(options text[], catalog oid) RETURNS void
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'kafka_stream_validate_options';

CREATE FUNCTION kafka_stream.handler() RETURNS fdw_handler
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'kafka_stream_handler';

-- USAGE on the wrapper is the right to make the server connect to an address of one's choice.
CREATE FOREIGN DATA WRAPPER kafka_stream HANDLER kafka_stream.handler VALIDATOR kafka_stream.validate_options;
