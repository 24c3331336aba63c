"""Three brokers and a controller. The controller is never touched, so a fault of one broker loses nothing."""

import shutil
import socket
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from random import SystemRandom

from confluent_kafka import KafkaException
from integration.harness import Kafka
from integration.harness.proxy import Proxy, proxy_to

from .patience import await_that

SHARED_SETTINGS = Path(__file__).parents[2] / "scripts" / "kafka" / "server.properties"
CONTROLLER_ID = 9
JAVA_OPTIONS = [
    *("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xms128m", "-Xmx384m"),
    *("-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.showDateTime=true"),
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
]
REPLICATION = """
listener.security.protocol.map=DIRECT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT
inter.broker.listener.name=DIRECT
default.replication.factor=3
min.insync.replicas=2
offsets.topic.replication.factor=3
transaction.state.log.replication.factor=3
transaction.state.log.min.isr=2
auto.create.topics.enable=false
auto.leader.rebalance.enable=false
broker.session.timeout.ms=3000
replica.fetch.backoff.ms=200
log.cleaner.backoff.ms=3000
num.network.threads=1
num.io.threads=2
"""


def free_addresses(count: int) -> list[str]:
    """Below the ephemeral range, so that no client takes a stopped broker's port."""
    found: list[str] = []
    for port in SystemRandom().sample(range(10000, 32000), 1000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            found.append(f"127.0.0.1:{port}")
        if len(found) == count:
            break
    return found


class Node:
    def __init__(self, number: int, jars: Path, directory: Path, settings: str) -> None:
        self.number = number
        self._jars = jars
        self._data = directory / f"kafka-{number}"
        self._settings = directory / f"kafka-{number}.properties"
        self._log = directory / f"kafka-{number}.log"
        self._settings.write_text(
            f"{SHARED_SETTINGS.read_text()}{REPLICATION}{settings}node.id={number}\nlog.dirs={self._data}\n"
        )
        self.process: subprocess.Popen[bytes] | None = None

    def _run(self, *arguments: str | Path) -> None:
        command = ["java", *JAVA_OPTIONS, "-cp", f"{self._jars}/*", *arguments]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

    def begin_format(self, cluster_id: str) -> None:
        self._run("kafka.tools.StorageTool", "format", "--config", self._settings, "--cluster-id", cluster_id)

    def start(self) -> None:
        self.await_exit()
        self._run("kafka.Kafka", self._settings)

    def signal(self, number: int) -> None:
        assert self.process
        self.process.send_signal(number)

    def await_exit(self) -> None:
        assert self.process
        self.process.wait(120)

    def remove(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        shutil.rmtree(self._data, ignore_errors=True)


class Brokers:
    """The extension reaches each broker through a proxy. The campaign's own clients go directly."""

    def __init__(self, nodes: list[Node], direct: list[str], proxies: list[Proxy]) -> None:
        self.nodes = nodes
        self.direct = direct
        self.proxies = proxies
        self.proxied = ",".join(proxy.address for proxy in proxies)
        self.kafka = Kafka(",".join(direct))

    def await_whole(self) -> None:
        await_that("every replica is in sync", self._is_whole)

    def _is_whole(self) -> bool:
        try:
            cluster = self.kafka.admin.list_topics(timeout=5)
        except KafkaException:
            return False
        partitions = [each for topic in cluster.topics.values() for each in topic.partitions.values()]
        return len(cluster.brokers) == len(self.nodes) and all(len(p.isrs) == len(self.nodes) for p in partitions)


@contextmanager
def launched_brokers(jars: Path, directory: Path) -> Iterator[Brokers]:
    """Yields while they are still starting."""
    quorum, *addresses = free_addresses(7)
    direct, hidden = addresses[:3], addresses[3:]
    voters = f"controller.quorum.voters={CONTROLLER_ID}@{quorum}\n"
    with ExitStack() as stack:
        proxies = [stack.enter_context(proxy_to(address)) for address in hidden]
        nodes = [
            Node(
                number,
                jars,
                directory,
                f"{voters}process.roles=broker\nlisteners=DIRECT://{direct[number]},PROXIED://{hidden[number]}\n"
                f"advertised.listeners=DIRECT://{direct[number]},PROXIED://{proxy.address}\n",
            )
            for number, proxy in enumerate(proxies)
        ]
        role = f"{voters}process.roles=controller\nlisteners=CONTROLLER://{quorum}\n"
        everyone = [Node(CONTROLLER_ID, jars, directory, role), *nodes]
        cluster_id = uuid.uuid4().hex
        for node in everyone:
            stack.callback(node.remove)
            node.begin_format(cluster_id)
        for node in everyone:
            node.start()
        yield Brokers(nodes, direct, proxies)
