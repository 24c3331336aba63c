"""Streams and calls against a Schema Registry that is secured, slow, broken, or without the schema."""

import base64
import json
import os
import ssl
import subprocess
import time
import uuid
from contextlib import closing
from urllib.parse import quote

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import SerializationContext
from harness import Registry, eventually, framed, raises, records
from harness.issuers import Certificate
from harness.servers import SCRIPT

SECRET = "correct/horse+battery"
BASIC = f"Basic {base64.b64encode(f'loader:{SECRET}'.encode()).decode()}"


def record(name="Item", **types):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in types.items()]}


def reference(name, schema=None, references=()):
    link = {"name": name, "subject": name, "version": 1}
    return {**link, "schema": schema, "references": references} if schema else link


ITEM = record(id="int")


def item(number, schema_id=1):
    return framed(schema_id, bytes([number * 2]))


def serialized(client, topic, ids, serializer=AvroSerializer, schema=ITEM):
    serialize = serializer(schema_str=json.dumps(schema), schema_registry_client=client)
    return [serialize(value, SerializationContext(topic.name, "value")) for value in records(ids)]


def seconds_ago(seconds):
    return int((time.time() - seconds) * 1000)


def complains(stream, words):
    return eventually(stream.status, lambda status: status.state == "retrying" and words in status.last_error)


def registry_step(session, profile):
    last = session.call("kafka_profile_test", profile)[-1]
    assert last.step == "registry"
    return last


@pytest.fixture
def avro_stream(db, registry, new_stream):
    """The registry has ITEM as id 1. Options are the profile's, which has the stream's name."""
    registry.register("items", ITEM)

    def make(name="items", topic=None, **options):
        return new_stream(name=name, topic=topic, format="avro", profile=registry.profile(db, name, **options))

    return make


@pytest.fixture
def decode(db):
    db.execute("CREATE TYPE decoded AS (id int)")
    query = "SELECT id FROM kafka_decode(NULL::decoded, %s, 'avro', profile => %s)"
    return lambda value, profile: db.value(query, value, profile)


def test_an_outage_rejects_nothing(registry, avro_stream):
    stream = avro_stream(timeout=0.3)

    def stays_put(cause):
        assert registry.url in complains(stream, cause).last_error
        assert (stream.offsets(), stream.dead_letters()) == ([0], [])

    with registry.hanging():
        with registry.refusing():
            stream.topic.produce(map(item, range(5)), timestamp=seconds_ago(3600))
            stays_put("connect to server")
        stays_put("Timeout")
        registry.server.canned = (503, "")
    stays_put("HTTP status 503")
    with registry.answering(401):
        stays_put("schema_registry_password")
    stream.wait()
    stream.load([item(5, schema_id=99), item(6)], timestamp=seconds_ago(3600))

    assert stream.ids() == [0, 1, 2, 3, 4, 6]
    (letter,) = stream.dead_letters()
    assert (letter.message_offset, letter.sqlstate, "no schema 99" in letter.error) == (5, "42704", True)


def test_only_the_registrys_own_denial_counts(db, registry, decode):
    profile = registry.profile(db)
    for status, body, cause in [
        (404, "<html>Not found</html>", "HTTP status 404"),
        (404, '{"error_code": 404, "message": "No route"}', "404: No route"),
        (500, '{"error_code": 40403, "message": "Store is down"}', "500: Store is down"),
        (200, "<html>Sign in</html>", "not a schema registry's"),
        (200, " " * (17 << 20), "longer than"),
        (403, "", "schema_registry_token"),
        (307, "", "not followed"),
    ]:
        with registry.answering(status, body), raises(cause, "08006"):
            decode(item(1), profile)
    assert "GET /moved" not in registry.server.requests
    with raises("no schema 1", "42704"):
        decode(item(1), profile)
    registry.register("items", ITEM)
    assert decode(item(1), profile) == 1


def test_a_young_message_waits_for_its_schema(registry, avro_stream):
    stream = avro_stream()
    stream.topic.produce([item(1, schema_id=2)])
    complains(stream, "no schema 2")
    registry.register("late", record("Late", id="int"))
    stream.wait()
    assert (stream.ids(), stream.dead_letters()) == ([1], [])

    written = seconds_ago(58)
    stream.load([item(2, schema_id=3)], timestamp=written)
    assert stream.dead_letters()[0].rejected_at.timestamp() >= written / 1000 + 60


def test_garbage_ids_are_worked_through_and_a_schema_is_fetched_once(registry, avro_stream):
    stream = avro_stream()
    stream.load([item(1)])
    stream.load([item(2, schema_id) for schema_id in range(1000, 1100)] + [item(3)], timestamp=seconds_ago(3600))
    assert (stream.ids(), len(stream.dead_letters())) == ([1, 3], 100)
    assert [path for path in registry.fetches() if "/ids/1?" in path] == [
        f"/schemas/ids/1?subject={stream.topic.name}-value"
    ]


def test_a_dead_letter_loads_once_its_schema_is_there(db, registry, avro_stream):
    stream = avro_stream()
    stream.load([item(1, schema_id=2)], timestamp=seconds_ago(3600))
    with registry.refusing(), raises("schema registry", "08006"):
        db.call("kafka_dead_letter_retry", "items")
    registry.register("late", record("Late", id="int"))
    assert [row.loaded for row in db.call("kafka_dead_letter_retry", "items")] == [True]


def test_a_schema_that_does_not_compile_rejects_its_messages(registry, avro_stream):
    stream = avro_stream()
    stream.load([item(1, registry.register("bad", record(id="Nowhere"))), item(2)])
    (letter,) = stream.dead_letters()
    assert ("schema 2" in letter.error, "Nowhere" in letter.error, stream.ids()) == (True, True, [2])


def test_references(db, registry, decode):
    profile = registry.profile(db)
    unit = reference("Unit", record("Unit"))
    sides = [reference(name, record(name, unit="Unit"), [unit]) for name in ("Left", "Right")]
    diamond = registry.register("diamond", record(id="int", left="Left", right="Right"), references=sides)
    registry.client.delete_subject("Unit")
    assert decode(item(1, diamond), profile) == 1
    assert registry.server.requests.count("GET /subjects/Unit/versions/1?deleted=true") == 1

    with raises("circular"):
        decode(item(1, registry.register("Loop", record("Loop"), references=[reference("Loop")])), profile)
    with raises('subject "Gone"', "08006"):
        decode(item(1, registry.register("orphan", ITEM, references=[reference("Gone")])), profile)
    for depth in range(70):
        deep = registry.register(f"D{depth}", record(f"D{depth}"), references=[reference(f"D{depth - 1}")])
    with raises("too deep", "54000"):
        decode(item(1, deep), profile)


def test_each_context_has_its_own_ids(db, registry, avro_stream):
    by_url = avro_stream("by_url", url=f"{registry.url}/contexts/.eu/")
    by_subject, plain = avro_stream("by_subject"), avro_stream("plain")
    assert registry.register(":.eu:any", record(other="int", id="int")) == 1
    registry.register(f":.us:{by_subject.topic.name}-value", record(a="int", b="Part"), references=[reference("Part")])
    registry.register(":.us:Part", record("Part", id="int"))
    db.call("kafka_mapping_set", "by_subject", "id", "$.b.id")
    plain.load([item(1)])
    for stream in (by_url, by_subject):
        stream.load([framed(1, b"\x02\x04")])
    assert (plain.ids(), by_url.ids(), by_subject.ids()) == ([1], [2], [2])


@pytest.mark.parametrize("naming", ["id", "id before version 8", "guid"])
def test_references_are_those_of_the_schemas_own_context(db, registry, avro_stream, naming):
    registry.server.store.is_version_8 = naming != "id before version 8"
    stream = avro_stream()
    db.call("kafka_mapping_set", "items", "id", "$.part.id")
    registry.register("Part", record("Part", id="int", other="int"))
    registry.register(":.us:Part", record("Part", other="int", id="int"))
    number = registry.register(f":.us:{stream.topic.name}-value", record(part="Part"), references=[reference("Part")])
    guid = uuid.UUID(registry.server.store.versions[-1].guid)
    stream.load([b"\1" + guid.bytes + b"\x02\x04" if naming == "guid" else framed(number, b"\x02\x04")])
    assert stream.ids() == [2]


def test_an_encrypted_payload_is_not_taken_for_a_datum(registry, avro_stream):
    def schema_id(**rule):
        rules = {"encodingRules": [{"name": "seal", "type": "ENCRYPT_PAYLOAD", "mode": "WRITEREAD", **rule}]}
        return registry.server.store.register("sealed", {"schema": json.dumps(ITEM), "ruleSet": rules}).id

    stream = avro_stream()
    stream.load([framed(schema_id(), b"\x5aciphertext"), item(2, schema_id(disabled=True))])
    assert stream.ids() == [2]
    assert "ENCRYPT_PAYLOAD" in stream.dead_letters()[0].error


def test_a_stray_guid_does_not_stall_a_stream_whose_registry_has_none(db, registry, avro_stream, decode):
    registry.server.store.is_version_8 = False
    stray = b"\x01" + b"no schema id at all"
    stream = avro_stream()
    stream.load([stray, item(1)], timestamp=seconds_ago(3600))
    assert (stream.ids(), [letter.sqlstate for letter in stream.dead_letters()]) == ([1], ["42704"])
    with registry.answering(404, "<html>Not found</html>"), raises("HTTP status 404", "08006"):
        decode(stray, "items")


def test_a_java_long_is_not_taken_for_a_key_with_a_schema(db, registry, new_stream):
    schema_id = registry.register("keys", '"long"')
    stream = new_stream("id int, k bigint", format="avro", mapping={"k": "@key"}, profile=registry.profile(db))
    value = item(1, registry.register("items", ITEM))
    stream.load([value], key=framed(schema_id, b"\x80\x80\x01"))
    stream.load([value], key=(20_000_000).to_bytes(8, "big"))
    assert (schema_id, db.column("SELECT k FROM items")) == (1, [8192])
    assert "key_format" in stream.dead_letters()[0].error


def test_a_guid_in_a_header(registry, avro_stream):
    stream = avro_stream()
    guid = uuid.UUID(registry.client.get_latest_version("items").guid)
    stream.load([b"\x02"], headers={"__value_schema_id": b"\x01" + guid.bytes})
    assert (stream.ids(), registry.fetches()) == ([1], [f"/schemas/guids/{guid}"])


def test_credentials_can_be_changed_and_are_never_shown(db, server, registry, avro_stream):
    registry.server.required_headers = {"Authorization": "Bearer right-token", "target-sr-cluster": "lsrc-1"}
    stream = avro_stream(url=registry.url.replace("//", f"//loader:{quote(SECRET, safe='')}@"))
    stream.topic.produce([item(1)])
    complains(stream, "HTTP status 401")
    shown = [registry_step(db, "items"), db.rows("TABLE pg_foreign_server")]
    shown += [db.rows(f"TABLE kafka_stream.{view}") for view in ("status", "events", "workers", "streams")]
    assert not shown[0].ok

    changes = {"username": None, "password": None, "token": "right-token", "logical_cluster": "lsrc-1"}
    db.call("kafka_profile_alter", "items", options={f"schema_registry_{key}": changes[key] for key in changes})
    stream.wait()
    assert (stream.ids(), registry_step(db, "items").ok) == ([1], True)
    for secret in ("horse", BASIC[6:], "right-token"):
        assert secret not in f"{shown}{server.log()}"


def test_basic_authentication(db, registry, decode):
    registry.register("items", ITEM)
    registry.server.required_headers = {"Authorization": BASIC}
    assert decode(item(1), registry.profile(db, username="loader", password=SECRET)) == 1
    assert decode(item(1), registry.profile(db, url=registry.url.replace("//", f"//loader:{SECRET}@"))) == 1
    # Another profile gains nothing from what those have fetched.
    with raises("HTTP status 401"):
        decode(item(1), registry.profile(db))


def test_tls(db, kafka, decode, tmp_path):
    root = Certificate(tmp_path, "root")
    host, client = Certificate(tmp_path, "localhost", root), Certificate(tmp_path, "client", root)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=root.path)
    context.load_cert_chain(host.path, host.key_path)
    with closing(Registry(kafka.brokers, context)) as registry:
        registry.register("items", ITEM)
        assert decode(item(1), registry.profile(db, ca_pem=root.pem)) == 1
        for options in ({}, {"ca_pem": root.pem, "url": registry.url.replace("localhost", "127.0.0.1")}):
            with raises("schema_registry_ca_pem", "08006"):
                decode(item(1), registry.profile(db, **options))

        context.verify_mode = ssl.CERT_REQUIRED
        assert not registry_step(db, registry.profile(db, ca_pem=root.pem)).ok
        identity = {"certificate_pem": client.pem, "key_pem": client.encrypted_key(SECRET), "key_password": SECRET}
        assert decode(item(1), registry.profile(db, ca_pem=root.pem, **identity)) == 1


def test_a_hang_holds_up_nothing_else(db, server, registry, avro_stream, new_stream, decode):
    server.configure("kafka_stream.max_workers", 1)
    stream, other = avro_stream(timeout=500), new_stream(name="other", profile="items")
    with registry.hanging():
        stream.topic.produce([item(1)])
        eventually(registry.fetches)
        other.load(records([1]))
        assert stream.pids() == other.pids()
        with db.promptly():
            stream.call("pause")
            stream.call("resume")
        db.execute("SET statement_timeout = '300 ms'")
        with raises("statement timeout", "57014"):
            decode(item(1), "items")
        with raises("statement timeout", "57014"):
            registry_step(db, "items")
        server.restart()
    stream.wait()
    assert stream.ids() == [1]


def test_json_with_a_schema_id_needs_no_registry(registry, stream):
    schema = {"title": "Item", "type": "object", "properties": {"id": {"type": "integer"}}}
    stream.load(serialized(registry.client, stream.topic, [1, 2], JSONSerializer, schema))
    assert (stream.ids(), registry.fetches()) == ([1, 2], [])


def test_the_sandboxs_registry_keeps_its_schemas(topic, avro_stream):
    url = os.environ["SCHEMA_REGISTRY_URL"]
    with SchemaRegistryClient({"url": url}) as client:
        topic.produce(serialized(client, topic, [1, 2]))
    for action in ("kill", "start"):
        subprocess.run([SCRIPT, action, "registry"], check=True)
    stream = avro_stream(topic=topic, url=url)
    stream.wait()
    assert stream.ids() == [1, 2]
