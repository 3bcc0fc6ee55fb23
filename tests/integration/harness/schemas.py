"""The storage of the mock schema registry: schemas by id and GUID, and the versions of each subject."""

import json
import threading
import uuid
from dataclasses import dataclass

import fastavro


@dataclass(frozen=True)
class RegisteredSchema:
    id: int
    guid: uuid.UUID
    text: str
    references: list[dict]  # each with name, subject and version


class SchemaStore:
    """Identical schemas share an id. Compatibility is not checked."""

    def __init__(self) -> None:
        self.schemas_by_id: dict[int, RegisteredSchema] = {}
        self.subjects: dict[str, list[RegisteredSchema]] = {}
        self._lock = threading.Lock()

    def register(
        self, schema: dict | list | str, subject: str = "test", references: list[dict] | None = None
    ) -> RegisteredSchema:
        """A string `schema` is stored unvalidated, so that tests can register invalid schemas."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        with self._lock:
            registered = self.find_schema(text, references) or RegisteredSchema(
                len(self.schemas_by_id) + 1, uuid.uuid4(), text, references or []
            )
            self.schemas_by_id[registered.id] = registered
            if registered not in self.subjects.setdefault(subject, []):
                self.subjects[subject].append(registered)
        return registered

    def find_schema(self, text: str, references: list[dict] | None) -> RegisteredSchema | None:
        search_key = (text, references or [])
        return next(
            (
                registered
                for registered in [*self.schemas_by_id.values()]
                if (registered.text, registered.references) == search_key
            ),
            None,
        )

    def get_version(self, subject: str, registered: RegisteredSchema) -> int:
        return self.subjects[subject].index(registered) + 1

    def parse_schema(self, registered: RegisteredSchema, named_types: dict | None = None) -> dict:
        """Returns the schema parsed by fastavro, with its references resolved."""
        named_types = {} if named_types is None else named_types
        for reference in registered.references:
            if reference["name"] not in named_types:
                self.parse_schema(self.subjects[reference["subject"]][reference["version"] - 1], named_types)
        return fastavro.parse_schema(json.loads(registered.text), named_types)
