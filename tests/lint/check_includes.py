"""Fails if a file of src/ includes a header of a layer that its own layer does not link.

The linker misses such a use when the header defines all that is used.
"""

import sys
from collections.abc import Iterator

from layers import SOURCES, Layer, includes, layers_by_file


def visible_layers(layer: Layer, by_name: dict[str, Layer]) -> set[str]:
    """The layer itself, those that it links, and those that they pass on as PUBLIC."""
    visible = {layer.name}
    pending = set(layer.public | layer.private)
    while pending:
        name = pending.pop()
        visible.add(name)
        if name in by_name:
            pending |= by_name[name].public - visible
    return visible


def violations() -> Iterator[str]:
    by_file = layers_by_file()
    by_name = {layer.name: layer for layer in by_file.values()}
    for path, layer in by_file.items():
        visible = visible_layers(layer, by_name)
        for include in includes(path):
            name = include[1:-1]
            used = by_file.get((path.parent / name).resolve()) or by_file.get(SOURCES / name)
            if used is not None and used.name not in visible:
                yield (
                    f"{path.relative_to(SOURCES.parent)} includes {include}, but sheaf_{layer.name}"
                    f" does not link sheaf_{used.name}. Link it if it is a lower layer;"
                    " otherwise move the shared code down."
                )


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
