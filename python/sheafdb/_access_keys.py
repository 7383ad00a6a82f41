"""Access keys, as the server describes them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from ._requests import Members

Role = Literal["read-only", "read-write", "admin", "backup"]


@dataclass(frozen=True)
class AccessKey:
    """What a key may do. Empty `containers` or `tables` set no bound."""

    name: str
    role: Role
    containers: tuple[str, ...]
    tables: tuple[str, ...]
    #: What DynamoDB's clients take as their access key id.
    id: str
    #: Only `Client.keys` gives it.
    created: datetime | None = None


@dataclass(frozen=True)
class NewAccessKey(AccessKey):
    """A key with its secrets, which the server never shows again, and which `repr` leaves out."""

    secret: str = field(default="", repr=False)
    #: For DynamoDB's clients. None if the server has nothing to derive it from.
    signing_secret: str | None = field(default=None, repr=False)


def encode_key(
    name: str, role: Role, containers: Iterable[str] | None, tables: Iterable[str] | None
) -> Members:
    request: Members = {"Name": name, "Role": role}
    # The server refuses an empty list, which must not come to mean all.
    for member, names in ("Containers", containers), ("Tables", tables):
        if names is not None:
            request[member] = [names] if isinstance(names, str) else list(names)
    return request


def _shared_fields(key: Members) -> tuple[Any, ...]:
    return key["Name"], key["Role"], tuple(key["Containers"]), tuple(key["Tables"]), key["KeyId"]


def decode_key(key: Members) -> AccessKey:
    fields = _shared_fields(key)
    if "Created" in key:
        fields += (datetime.fromisoformat(key["Created"].replace("Z", "+00:00")),)
    return AccessKey(*fields)


def decode_new_key(key: Members) -> NewAccessKey:
    fields: tuple[Any, ...] = (*_shared_fields(key), None, key["Key"], key.get("SigningSecret"))
    return NewAccessKey(*fields)
