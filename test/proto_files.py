"""Python classes for .proto source, by way of protoc."""

from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.type import date_pb2
from grpc_tools import protoc


class ProtoFiles:
    """Files by path. They may import each other, Google's types and Confluent's."""

    def __init__(self, sources: dict[str, str]) -> None:
        self._pool = descriptor_pool.DescriptorPool()
        with TemporaryDirectory() as name:
            directory = Path(name)
            for path, source in sources.items():
                (directory / path).write_text(source)
            confluent = descriptor_pb2.FileDescriptorSet()
            for module in (descriptor_pb2, meta_pb2, decimal_pb2):
                module.DESCRIPTOR.CopyToProto(confluent.file.add())
            (directory / "in").write_bytes(confluent.SerializeToString())
            roots = (directory, files("grpc_tools") / "_proto", Path(date_pb2.__file__).parents[2])
            sets = (f"--descriptor_set_in={directory}/in", f"--descriptor_set_out={directory}/out")
            if protoc.main(["protoc", *(f"-I{root}" for root in roots), *sets, "--include_imports", *sources]) != 0:
                raise ValueError("protoc refused the files")
            for file in descriptor_pb2.FileDescriptorSet.FromString((directory / "out").read_bytes()).file:
                self._pool.Add(file)

    def __getitem__(self, full_name: str) -> Any:
        return message_factory.GetMessageClass(self._pool.FindMessageTypeByName(full_name))
