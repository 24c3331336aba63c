
-- Anyone may call it. It checks the caller's rights to the brokers or the profile.
CREATE FUNCTION kafka_infer(
    topic text DEFAULT NULL, brokers text DEFAULT NULL, profile text DEFAULT NULL, format text DEFAULT 'json',
    options jsonb DEFAULT NULL, samples text[] DEFAULT NULL)
RETURNS TABLE (column_name text, type text, source text, unit text, example text)
LANGUAGE c ROWS 20 AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION kafka_infer IS 'the columns that create_table would make for a topic or some messages';
