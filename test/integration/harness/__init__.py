"""What the integration tests are written with. conftest.py offers it as fixtures."""

from .database import Database, Session, raises
from .kafka import Kafka, Topic, records
from .polling import eventually
from .registry import Registry, framed
from .servers import Broker, Server, measures_memory
from .stream import Stream

__all__ = [
    "Broker",
    "Database",
    "Kafka",
    "Registry",
    "Server",
    "Session",
    "Stream",
    "Topic",
    "eventually",
    "framed",
    "measures_memory",
    "raises",
    "records",
]
