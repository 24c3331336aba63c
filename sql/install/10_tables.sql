-- Only the extension's library writes these tables. They have no foreign keys: those would lock a stream's
-- row in every batch, and would tie the order of a restore.

CREATE TABLE kafka_stream.streams (
    name text PRIMARY KEY,
    owner regrole NOT NULL,
    topic text NOT NULL,
    target regclass,
    brokers text,
    profile text,
    format text NOT NULL,
    mode text NOT NULL,
    options jsonb NOT NULL,
    start_from text,
    csv_positions text[] NOT NULL,
    default_timezone text NOT NULL,
    search_path text NOT NULL,
    filter_search_path text NOT NULL,
    then_search_path text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT pg_catalog.now()
);
COMMENT ON TABLE kafka_stream.streams IS 'what each stream reads and where it writes';
COMMENT ON COLUMN kafka_stream.streams.target IS 'NULL once the target has been dropped';
COMMENT ON COLUMN kafka_stream.streams.start_from IS 'NULL once it has been stored as offsets';
COMMENT ON COLUMN kafka_stream.streams.csv_positions IS 'the field names of CSV that names none itself';

CREATE TABLE kafka_stream.mappings (
    stream text,
    column_name text,
    field_name text NOT NULL,
    unmapped boolean NOT NULL,
    source text,
    unit text,
    unit_inferred boolean NOT NULL,
    scale integer,
    type text,
    expr text,
    search_path text,
    type_inferred boolean NOT NULL DEFAULT false,
    PRIMARY KEY (stream, column_name)
);
COMMENT ON TABLE kafka_stream.mappings IS 'how each column gets its value';
COMMENT ON COLUMN kafka_stream.mappings.field_name IS 'the field that fills a column with no source or expr';
COMMENT ON COLUMN kafka_stream.mappings.type_inferred IS 'whether inference chose the type, which then takes no value that it would change';
COMMENT ON COLUMN kafka_stream.mappings.search_path IS 'for type and expr; NULL for the stream''s';

CREATE TABLE kafka_stream.known_fields (
    stream text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('added', 'retired name', 'retired source')),
    field text NOT NULL
);
CREATE INDEX ON kafka_stream.known_fields (stream, kind);
COMMENT ON TABLE kafka_stream.known_fields IS 'the fields that a stream has added a column for, or has given up';

CREATE TABLE kafka_stream.offsets (
    stream text,
    topic text,
    partition integer,
    next_offset bigint NOT NULL,
    first_offset bigint NOT NULL,
    selected boolean NOT NULL DEFAULT true,
    last_message_offset bigint,
    last_message_hash bigint,
    last_message_ms bigint,
    messages bigint NOT NULL DEFAULT 0,
    rows bigint NOT NULL DEFAULT 0,
    skipped bigint NOT NULL DEFAULT 0,
    rejected bigint NOT NULL DEFAULT 0,
    last_batch_at timestamptz,
    skip_loss boolean NOT NULL DEFAULT false,
    PRIMARY KEY (stream, topic, partition)
) WITH (fillfactor = 30);
COMMENT ON TABLE kafka_stream.offsets IS 'how far each partition has been loaded';
COMMENT ON COLUMN kafka_stream.offsets.selected IS 'false if the stream no longer reads this partition';
COMMENT ON COLUMN kafka_stream.offsets.skip_loss IS 'kafka_stream_skip has accepted a gap here';

CREATE TABLE kafka_stream.dead_letters (
    id bigserial PRIMARY KEY,
    stream text NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    message_offset bigint NOT NULL,
    key bytea,
    value bytea,
    headers jsonb,
    message_time timestamptz,
    rejected_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    sqlstate text NOT NULL,
    column_name text,
    error text NOT NULL,
    edited boolean NOT NULL DEFAULT false,
    message_hash bigint NOT NULL,
    raw_headers bytea
);
-- Nothing interrupts the compression of a value, and a message that is rejected for its size has no bound.
ALTER TABLE kafka_stream.dead_letters
    ALTER key SET STORAGE EXTERNAL, ALTER value SET STORAGE EXTERNAL,
    ALTER headers SET STORAGE EXTERNAL, ALTER raw_headers SET STORAGE EXTERNAL;
CREATE INDEX ON kafka_stream.dead_letters (stream, topic, partition, message_offset);
COMMENT ON TABLE kafka_stream.dead_letters IS 'rejected messages, with their bytes and the cause';

CREATE TABLE kafka_stream.events (
    id bigserial PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    stream text NOT NULL,
    kind text NOT NULL,
    message text NOT NULL,
    detail jsonb,
    reset_id uuid
);
CREATE INDEX ON kafka_stream.events (stream, kind, id);
COMMENT ON TABLE kafka_stream.events IS 'the latest state changes, errors, resets and gaps of each stream';

CREATE TABLE kafka_stream.made_partitions (
    partition regclass PRIMARY KEY,
    stream text NOT NULL,
    made_at timestamptz NOT NULL DEFAULT pg_catalog.now()
);
COMMENT ON TABLE kafka_stream.made_partitions IS 'the partitions of targets that streams have made, and may drop';

-- A stream runs only if it has a row here for this very database. The table is never dumped, and a copy made
-- from a template has another OID, so neither a restore nor a copy starts to load by itself.
CREATE TABLE kafka_stream.controls (
    stream text PRIMARY KEY,
    database oid NOT NULL,
    wanted text NOT NULL CHECK (wanted IN ('running', 'paused', 'stopped', 'failed')),
    since timestamptz NOT NULL,
    revision bigint NOT NULL,
    failure text CHECK (failure IN ('message', 'data_loss', 'target')),
    sqlstate text,
    error text,
    advice text,
    failed_column text,
    failed_topic text,
    failed_partition integer,
    failed_offset bigint,
    unfinished_starts integer NOT NULL DEFAULT 0,
    unmapped_fields text[] NOT NULL DEFAULT '{}'
);
COMMENT ON TABLE kafka_stream.controls IS 'internal: the state that each stream is meant to be in';

SELECT pg_catalog.pg_extension_config_dump('kafka_stream.streams', '');
SELECT pg_catalog.pg_extension_config_dump('kafka_stream.mappings', '');
SELECT pg_catalog.pg_extension_config_dump('kafka_stream.known_fields', '');
SELECT pg_catalog.pg_extension_config_dump('kafka_stream.offsets', '');
SELECT pg_catalog.pg_extension_config_dump('kafka_stream.dead_letters', '');
SELECT pg_catalog.pg_extension_config_dump('kafka_stream.dead_letters_id_seq', '');
SELECT pg_catalog.pg_extension_config_dump('kafka_stream.events', '');
SELECT pg_catalog.pg_extension_config_dump('kafka_stream.events_id_seq', '');
SELECT pg_catalog.pg_extension_config_dump('kafka_stream.made_partitions', '');

CREATE FUNCTION kafka_stream.mark_edited() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.edited := true;
    RETURN NEW;
END $$;

CREATE TRIGGER mark_edited BEFORE UPDATE OF value ON kafka_stream.dead_letters
FOR EACH ROW WHEN (OLD.value IS DISTINCT FROM NEW.value) EXECUTE FUNCTION kafka_stream.mark_edited();
