"""Where a table is, which is all that a transaction needs to know about it."""

from __future__ import annotations

from ._requests import component


class TableLocation:
    """A container and a path in it. Every `Table` is one."""

    def __init__(self, container: str, path: str) -> None:
        self._container = component("container", container)
        self._path = "/".join(filter(None, path.split("/")))
        self._url = f"/{container}/{self._path}/" if self._path else f"/{container}/"

    def __repr__(self) -> str:
        return f"<AsyncTable {self._url}>"

    @property
    def container(self) -> str:
        return self._container

    @property
    def path(self) -> str:
        """From the container's root, with no slash at either end."""
        return self._path
