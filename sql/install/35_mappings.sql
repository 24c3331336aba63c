CREATE FUNCTION kafka_mapping_set(
    name text, column_name text, source text DEFAULT NULL, unit text DEFAULT NULL, scale integer DEFAULT NULL,
    type text DEFAULT NULL, expr text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_mapping_set IS 'change how a stream fills one column; with nothing given, unmap it';

CREATE FUNCTION kafka_mapping_drop(name text, column_name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION kafka_mapping_drop IS 'have a column match by name again, or remove a helper field';
