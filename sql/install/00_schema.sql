\echo Use "CREATE EXTENSION kafka_stream" to load this file. \quit

CREATE SCHEMA kafka_stream;
GRANT USAGE ON SCHEMA kafka_stream TO PUBLIC;

-- USAGE on the wrapper is the right to make the server connect to an address of one's choice.
CREATE FOREIGN DATA WRAPPER kafka_stream;
