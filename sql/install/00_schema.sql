\echo Use "CREATE EXTENSION kafka_stream" to load this file. \quit

CREATE SCHEMA kafka_stream;
GRANT USAGE ON SCHEMA kafka_stream TO PUBLIC;
