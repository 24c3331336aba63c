"""Each way to authenticate, against the listeners of a real broker."""

import base64
import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import psycopg
import pytest
from harness import Stream, eventually, raises, records
from harness.issuers import Certificate, TokenEndpoint
from harness.secured import PASSWORDS, secured_broker


@pytest.fixture(scope="module")
def secured(sandbox):
    # In the sandbox, so that PostgreSQL can read the files.
    with tempfile.TemporaryDirectory(dir=sandbox) as directory:
        Path(directory).chmod(0o755)
        with secured_broker(Path(directory)) as broker:
            yield broker


@pytest.fixture
def endpoint(secured):
    with TokenEndpoint(secured.certificate) as endpoint:
        yield endpoint
        endpoint.shutdown()


class Profiles:
    """Makes a profile, a table and a stream of one name for each connection that a test tries."""

    def __init__(self, db, secured):
        self.db = db
        self.secured = secured
        self.count = 0

    def stream(self, listener, options, topic=None, host="localhost"):
        self.count += 1
        name = f"items_{self.count}"
        self.db.call("kafka_profile_create", name, self.secured.address(listener, host), options)
        self.db.execute(f"CREATE TABLE {name} (id int)")
        stream = Stream(self.db, name, topic or self.secured.kafka.topic())
        stream.call("create", topic=stream.topic.name, target=name, profile=name)
        return stream

    def loads(self, listener, options, **where):
        stream = self.stream(listener, options, **where)
        stream.load(records(range(3)))
        assert stream.ids() == [0, 1, 2]
        return stream

    def refusal(self, listener, options, **where):
        """All that the error says. It comes before a request would time out."""
        self.db.execute("SET statement_timeout = '9 s'")
        with pytest.raises(psycopg.OperationalError) as caught:
            self.stream(listener, options, **where)
        self.db.execute("RESET statement_timeout")
        assert caught.value.sqlstate == "08006"
        return str(caught.value)


@pytest.fixture
def profiles(db, secured):
    return Profiles(db, secured)


def tls(secured):
    return {"security.protocol": "SSL", "ssl.ca.pem": secured.authority.pem}


def sasl(secured, mechanism):
    return {**tls(secured), "security.protocol": "SASL_SSL", "sasl.mechanism": mechanism}


def password(secured, mechanism="PLAIN", text=PASSWORDS["alice"]):
    return {**sasl(secured, mechanism), "sasl.username": "alice", "sasl.password": text}


def oauth(secured, endpoint, path="/token"):
    return {
        **sasl(secured, "OAUTHBEARER"),
        "sasl.oauthbearer.method": "oidc",
        "sasl.oauthbearer.token.endpoint.url": endpoint.url + path,
        "sasl.oauthbearer.client.id": endpoint.CLIENT,
        "sasl.oauthbearer.client.secret": endpoint.SECRET,
        "sasl.oauthbearer.scope": "a&b read",
        # librdkafka leaks a copy of these at each login, in a function with no symbol to suppress it by.
        **({} if os.getenv("SANITIZER") == "asan" else {"sasl.oauthbearer.extensions": "cluster=one, pool=two"}),
        "https.ca.pem": secured.authority.pem,
    }


def kerberos(principal):
    return {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "GSSAPI", "sasl.kerberos.principal": principal}


def kerberos_by_content(secured, principal, **details):
    keytab = secured.kdc.principal(principal, **details).read_bytes()
    return {
        **kerberos(principal),
        "sasl.kerberos.keytab.base64": base64.encodebytes(keytab).decode(),
        "sasl.kerberos.krb5.conf.content": textwrap.indent(secured.kdc.config, "  "),
    }


def librdkafka_version(db):
    """Of the library that the server has loaded, which need not be the tests' own."""
    path = re.search(r"/\S+/librdkafka\.so\S*", db.value("SELECT pg_read_file('/proc/self/maps')"))[0]
    program = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).rd_kafka_version())"
    return tuple(int(subprocess.check_output([sys.executable, "-c", program, path])).to_bytes(4)[:3])


def test_tls_verifies_the_authority_and_the_host_name(profiles, secured):
    profiles.loads("tls", tls(secured))
    stranger = {**tls(secured), "ssl.ca.pem": Certificate(secured.directory, "stranger").pem}
    assert re.search("could not set up TLS.*verify failed.*ssl.ca.pem", profiles.refusal("tls", stranger), re.DOTALL)
    assert "verify failed" in profiles.refusal("tls", tls(secured), host="127.0.0.1")
    profiles.loads("tls", {**tls(secured), "ssl.endpoint.identification.algorithm": "none"}, host="127.0.0.1")


def test_the_wrong_protocol_is_named(profiles):
    assert "security.protocol" in profiles.refusal("tls", {})


def test_mutual_tls_by_content_with_a_chain_and_a_key_password(profiles, secured):
    intermediate = Certificate(secured.directory, "intermediate", secured.authority, signs=True)
    client = Certificate(secured.directory, "chained", intermediate)
    options = {
        **tls(secured),
        "ssl.certificate.pem": textwrap.indent(client.pem + intermediate.pem, "    "),
        "ssl.key.pem": client.encrypted_key("key-Pa55word").replace("\n", "\r\n"),
    }
    profiles.loads("mutual", {**options, "ssl.key.password": "key-Pa55word"})
    assert "ssl.key.password" in profiles.refusal("mutual", {**options, "ssl.key.password": "another"})
    assert "ssl.key.password" in profiles.refusal("mutual", options)
    assert "client certificate" in profiles.refusal("mutual", tls(secured))


def test_mutual_tls_by_path(profiles, secured):
    client = Certificate(secured.directory, "client", secured.authority)
    options = {
        "security.protocol": "ssl",
        "ssl.ca.location": str(secured.authority.path),
        "ssl.certificate.location": str(client.path),
        "ssl.key.location": str(client.key_path),
    }
    profiles.loads("mutual", options)
    missing = {**options, "ssl.key.location": f"{secured.directory}/missing"}
    assert 'of option "ssl.key.location": No such file' in profiles.refusal("mutual", missing)


def test_a_wrong_password_or_mechanism_is_refused(profiles, secured):
    refusal = profiles.refusal("password", password(secured, text="wrong-Pa55word"))
    assert re.search("could not authenticate.*sasl.password", refusal, re.DOTALL)
    assert "Pa55word" not in refusal
    assert "this listener has enabled" in profiles.refusal("oauth", password(secured))


def test_a_password_is_rotated_under_a_running_stream(profiles, secured, db, server):
    stream = profiles.loads("password", password(secured, "plain"))
    db.call("kafka_profile_alter", stream.name, options={"sasl.username": "bob"})
    assert "could not authenticate" in stream.reaches("retrying").last_error
    stream.topic.produce(records([3]))
    db.call("kafka_profile_alter", stream.name, options={"sasl.password": PASSWORDS["bob"]})
    eventually(stream.ids, [0, 1, 2, 3])
    assert "could not authenticate" in server.log()
    assert "Pa55word" not in server.log()


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-256", "scram-sha-512"])
def test_scram_loads_or_names_the_librarys_fault(profiles, secured, db, mechanism):
    if librdkafka_version(db) < (2, 6, 1):
        refusal = profiles.refusal("password", password(secured, mechanism))
        assert re.search("nonce.*Install librdkafka 2.6.1", refusal, re.DOTALL)
    else:
        profiles.loads("password", password(secured, mechanism))
        refusal = profiles.refusal("password", password(secured, mechanism, "wrong"))
        assert "sasl.password" in refusal
        assert "nonce" not in refusal


def test_a_stream_outlives_its_tokens(profiles, secured, endpoint):
    endpoint.lifetime = 2
    stream = profiles.loads("oauth", oauth(secured, endpoint))
    granted = endpoint.granted
    eventually(lambda: endpoint.granted > granted + 2)
    stream.load(records([3]))
    assert stream.ids() == [0, 1, 2, 3]


def test_a_workers_streams_share_a_token(profiles, secured, endpoint, db):
    stream = profiles.loads("oauth", oauth(secured, endpoint))
    db.execute("CREATE TABLE twin (id int)")
    twin = Stream(db, "twin", stream.topic)
    with db.transaction():
        twin.call("create", topic=stream.topic.name, target="twin", profile=stream.name)
        granted = endpoint.granted
    eventually(twin.ids, [0, 1, 2])
    assert endpoint.granted - granted == len(twin.pids() - stream.pids())


@pytest.mark.parametrize(
    ("path", "changes", "cause"),
    [
        ("/token", {"sasl.oauthbearer.client.secret": "wrong-s3cret"}, "401: invalid_client: loader:[secret] is"),
        ("/token", {"sasl.oauthbearer.scope": "write"}, "The broker refused the token"),
        ("/token", {"https.ca.pem": None}, "https.ca.pem"),
        ("/moved", {}, "a redirect, which is not followed"),
        ("/huge", {}, "its answer is longer than"),
    ],
)
def test_oauth_failures_name_their_cause(profiles, secured, endpoint, path, changes, cause):
    options = {name: value for name, value in {**oauth(secured, endpoint, path), **changes}.items() if value}
    refusal = profiles.refusal("oauth", options)
    assert cause in refusal
    assert "s3cret" not in refusal


def test_kerberos_by_path_renews_its_ticket(profiles, secured, db):
    options = {
        **kerberos("brief"),
        "sasl.kerberos.keytab": str(secured.kdc.principal("brief", lifetime="3s")),
        "sasl.kerberos.krb5.conf.location": str(secured.kdc.config_path),
    }
    stream = profiles.loads("kerberos", options)
    logins = secured.kdc.logins("brief")
    eventually(lambda: secured.kdc.logins("brief") > logins + 1)
    # A new connection needs a ticket that is valid now.
    db.execute("CREATE TABLE later (id int)")
    later = Stream(db, "later", stream.topic)
    later.call("create", topic=stream.topic.name, target="later", profile=stream.name)
    eventually(later.ids, [0, 1, 2])


def test_checking_the_topic_does_not_log_in_each_time(profiles, secured):
    stream = profiles.loads("kerberos", kerberos_by_content(secured, "frugal"))
    [pid] = stream.pids()

    def sockets():
        listing = subprocess.run(
            ["find", f"/proc/{pid}/fd", "-lname", "socket:*", "-printf", "%l "], capture_output=True, check=False
        )
        return set(listing.stdout.split())

    def load_after_a_pause(number):
        os.kill(pid, signal.SIGSTOP)
        resume_at = time.monotonic() + 2
        eventually(lambda: time.monotonic() > resume_at)
        os.kill(pid, signal.SIGCONT)
        stream.load(records([number]))

    alone = sockets()
    load_after_a_pause(3)
    checking = sockets() - alone
    load_after_a_pause(4)
    assert checking & sockets()
    assert stream.ids() == list(range(5))


def test_two_principals_keep_their_own_rights(profiles, secured):
    options = {user: kerberos_by_content(secured, user) for user in ("carol", "dave")}
    topics = {user: secured.topic_only_for(user) for user in options}
    streams = []
    for user, other in (("carol", "dave"), ("dave", "carol")):
        streams.append(profiles.stream("kerberos", options[user], topics[user]))
        with raises("authorization failed", "42501"):
            profiles.stream("kerberos", options[other], topics[user])
    for stream in streams:
        stream.load(records([1]))
        assert stream.ids() == [1]


def test_kerberos_failures_name_their_cause(profiles, secured):
    options = kerberos_by_content(secured, "erin")
    unknown_service = {**options, "sasl.kerberos.service.name": "other"}
    assert "other/localhost" in profiles.refusal("kerberos", unknown_service)
    no_kdc = {**options, "sasl.kerberos.krb5.conf.content": re.sub(r" kdc = .*", "", secured.kdc.config)}
    assert "its KDC in krb5.conf" in profiles.refusal("kerberos", no_kdc)
    secured.kdc.new_keys("erin")
    assert re.search('ticket for "erin".*current keys', profiles.refusal("kerberos", options), re.DOTALL)
