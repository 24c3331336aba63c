"""Subjects, versions and ids."""

import hashlib
import json
import uuid
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


class Refusal(Exception):
    """The first three digits of a code are its HTTP status."""

    def __init__(self, code: int, message: str) -> None:
        self.status = int(str(code)[:3])
        self.body = {"error_code": code, "message": message}


@dataclass
class Version:
    subject: str
    number: int
    id: int
    schema: Json
    is_deleted: bool = False

    @property
    def guid(self) -> str:
        return str(uuid.UUID(bytes=hashlib.sha256(json.dumps(self.schema, sort_keys=True).encode()).digest()[:16]))

    def describe(self) -> Json:
        return {"subject": self.subject, "version": self.number, "id": self.id, "guid": self.guid, **self.schema}


def context_of(subject: str) -> str:
    return subject.split(":")[1] if subject.startswith(":.") else "."


def qualified(subject: str, context: str) -> str:
    if subject.startswith(":.") or context == ".":
        return subject.removeprefix(":.:")
    return f":{context}:{subject}"


def _schema_in(request: Json) -> Json:
    if not isinstance(request.get("schema"), str):
        raise Refusal(42201, "Invalid schema")
    schema = {name: request[name] for name in ("schema", "schemaType", "references", "ruleSet") if request.get(name)}
    if schema.get("schemaType") == "AVRO":
        del schema["schemaType"]
    return schema


@dataclass
class Store:
    versions: list[Version] = field(default_factory=list)
    # Subjects that refuse any new version as incompatible.
    incompatible: set[str] = field(default_factory=set)
    # Before version 8, Confluent's has no GUIDs, and does not say under which subject it found an id.
    is_version_8: bool = True

    def subjects(self, context: str) -> list[str]:
        live = {version.subject for version in self.versions if not version.is_deleted}
        return sorted(subject for subject in live if context in (".", context_of(subject)))

    def versions_of(self, subject: str, deleted: bool = False) -> list[Version]:
        found = [each for each in self.versions if each.subject == subject and (deleted or not each.is_deleted)]
        if not found:
            raise Refusal(40401, f"Subject '{subject}' not found.")
        return found

    def version(self, subject: str, number: str, deleted: bool = False) -> Version:
        for version in reversed(self.versions_of(subject, deleted)):
            if number in ("latest", "-1", str(version.number)):
                return version
        raise Refusal(40402, f"Version {number} not found.")

    def by_id(self, number: int, subject: str) -> Version:
        """Each context has its own ids. A subject with no context also finds its namesakes', then the default's."""
        found = [version for version in self.versions if version.id == number]
        local = [version for version in found if context_of(version.subject) == context_of(subject)]
        exact = [version for version in local if version.subject == subject]
        namesakes = [version for version in found if version.subject == f":{context_of(version.subject)}:{subject}"]
        is_condition = context_of(subject) != "." and not subject.endswith(":")
        for version in exact if is_condition else exact + namesakes + local:
            return version
        raise Refusal(40403, f"Schema {number} not found")

    def by_guid(self, guid: str) -> list[Version]:
        """The default context's come first."""
        found = [version for version in self.versions if version.guid == guid]
        if not found:
            raise Refusal(40403, f"Schema {guid} not found")
        return sorted(found, key=lambda version: context_of(version.subject))

    def in_any_context(self, subject: str) -> str:
        """A subject that the default context lacks stands for its first namesake in another."""
        subjects = [version.subject for version in self.versions]
        namesakes = [each for each in subjects if each == f":{context_of(each)}:{subject}"]
        return namesakes[0] if namesakes and subject not in subjects else subject

    def look_up(self, subject: str, request: Json, deleted: bool = False) -> Version:
        for version in self.versions_of(subject, deleted):
            if version.schema == _schema_in(request):
                return version
        raise Refusal(40403, "Schema not found")

    def register(self, subject: str, request: Json) -> Version:
        """A request may choose its id, as when schemas are imported."""
        schema = _schema_in(request)
        neighbours = [version for version in self.versions if context_of(version.subject) == context_of(subject)]
        earlier = [version for version in neighbours if version.subject == subject]
        for version in earlier:
            if version.schema == schema and not version.is_deleted:
                return version
        if subject in self.incompatible:
            raise Refusal(409, f'The schema is incompatible with an earlier schema for subject "{subject}"')
        same = [version.id for version in neighbours if version.schema == schema]
        unused = max((version.id for version in neighbours), default=0) + 1
        number = max((version.number for version in earlier), default=0) + 1
        self.versions.append(Version(subject, number, request.get("id") or (same[0] if same else unused), schema))
        return self.versions[-1]

    def delete(self, versions: list[Version], permanent: bool) -> list[int]:
        for version in versions:
            version.is_deleted = True
            if permanent:
                self.versions.remove(version)
        return [version.number for version in versions]
