"""A second broker, with a listener for each way to authenticate."""

import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from confluent_kafka.admin import AclBinding, AclBindingFilter, AclOperation, AclPermissionType

from .issuers import REALM, Certificate, Kdc, free_ports
from .kafka import Kafka, Topic
from .polling import eventually
from .servers import SCRIPT

PROTOCOLS = {
    "plaintext": "PLAINTEXT",
    "controller": "PLAINTEXT",
    "tls": "SSL",
    "mutual": "SSL",
    "password": "SASL_SSL",
    "oauth": "SASL_SSL",
    "kerberos": "SASL_PLAINTEXT",
}
PASSWORDS = {"alice": "first-Pa55word", "bob": "second-Pa55word"}
SECURITY = "org.apache.kafka.common.security"


class SecuredBroker:
    """Its certificate is for "localhost" only. `kafka` reaches it without security, as a superuser."""

    def __init__(self, directory: Path, kdc: Kdc) -> None:
        self.directory = directory
        self.kdc = kdc
        self.ports = dict(zip(PROTOCOLS, free_ports(len(PROTOCOLS)), strict=True))
        self.authority = Certificate(directory, "authority")
        self.certificate = Certificate(directory, "localhost", self.authority)
        self.kafka = Kafka(f"127.0.0.1:{self.ports['plaintext']}")

    def address(self, listener: str, host: str = "localhost") -> str:
        return f"{host}:{self.ports[listener]}"

    def topic_only_for(self, user: str) -> Topic:
        topic = self.kafka.topic()
        acl = ("topic", topic.name, "literal", f"User:{user}", "*", AclOperation.ALL, AclPermissionType.ALLOW)
        for creation in self.kafka.admin.create_acls([AclBinding(*acl)]).values():
            creation.result()
        eventually(lambda: self.kafka.admin.describe_acls(AclBindingFilter(*acl)).result())
        return topic

    def _settings(self) -> dict[str, str]:
        keystore = self.directory / "keystore.pem"
        keystore.write_text(self.certificate.key + self.certificate.pem)
        users = " ".join(f'user_{user}="{password}"' for user, password in PASSWORDS.items())
        scram = f"{SECURITY}.scram.ScramLoginModule required;"
        keytab = self.kdc.principal("kafka/localhost")
        return {
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in self.ports.items()),
            "advertised.listeners": ",".join(f"{name}://{self.address(name)}" for name in self.ports),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in PROTOCOLS.items()),
            "controller.quorum.voters": f"1@127.0.0.1:{self.ports['controller']}",
            "log.dirs": str(self.directory / "data"),
            "num.network.threads": "1",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(keystore),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(self.authority.path),
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.password.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.password.plain.sasl.jaas.config": f"{SECURITY}.plain.PlainLoginModule required {users};",
            "listener.name.password.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.password.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.oauth.sasl.enabled.mechanisms": "OAUTHBEARER",
            "listener.name.oauth.oauthbearer.sasl.jaas.config": f"{SECURITY}.oauthbearer.OAuthBearerLoginModule "
            'required unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="read";',
            # With any such limit, a connection also ends when its token does.
            "listener.name.oauth.oauthbearer.connections.max.reauth.ms": "3600000",
            "listener.name.kerberos.sasl.enabled.mechanisms": "GSSAPI",
            "listener.name.kerberos.gssapi.sasl.jaas.config": "com.sun.security.auth.module.Krb5LoginModule required "
            f'isInitiator=false useKeyTab=true storeKey=true keyTab="{keytab}" principal="kafka/localhost@{REALM}";',
            "sasl.kerberos.service.name": "kafka",
        }

    def launch(self) -> subprocess.Popen[bytes]:
        properties = self.directory / "server.properties"
        shared = (SCRIPT.parent / "kafka" / "server.properties").read_text()
        properties.write_text(shared + "".join(f"{name}={value}\n" for name, value in self._settings().items()))
        java_options = f"-Xmx512m -Djava.security.krb5.conf={self.kdc.config_path}"
        environment = {**os.environ, "JAVA_TOOL_OPTIONS": java_options}
        storage = ["kafka.tools.StorageTool", "format", "--config", str(properties), "--cluster-id", "secured"]
        for bits in (256, 512):
            storage += ["--add-scram", f"SCRAM-SHA-{bits}=[name=alice,password={PASSWORDS['alice']}]"]
        subprocess.run([SCRIPT, "kafka-tool", *storage], env=environment, check=True)
        return subprocess.Popen([SCRIPT, "kafka-tool", "kafka.Kafka", properties], env=environment)

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.ports["plaintext"])) == 0


@contextmanager
def secured_broker(directory: Path) -> Iterator[SecuredBroker]:
    with ExitStack() as processes:
        kdc = Kdc(directory)
        processes.enter_context(kdc.process)
        processes.callback(kdc.process.kill)
        broker = SecuredBroker(directory, kdc)
        java = processes.enter_context(broker.launch())
        processes.callback(java.kill)
        eventually(lambda: java.poll() is not None or broker.is_listening(), timeout=180)
        assert java.poll() is None, "the secured broker exited"
        yield broker
