"""The layers of src/, as their CMakeLists.txt files declare them."""

import re
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "src"


@dataclass(frozen=True)
class Layer:
    name: str
    public: frozenset[str]
    private: frozenset[str]


def read_layer(build_file: Path) -> Layer:
    call = re.search(r"^sheaf_layer\((\w+)([^)]*)\)", build_file.read_text(), re.MULTILINE)
    if call is None:
        raise SystemExit(f"{build_file} must call sheaf_layer")
    public, _, private = call[2].partition("PRIVATE")
    names = re.compile(r"\bsheaf_(\w+)")
    return Layer(call[1], frozenset(names.findall(public)), frozenset(names.findall(private)))


def layers_by_file() -> dict[Path, Layer]:
    """Gives each source and header the layer of the nearest folder above it that declares one."""
    layers = {path.parent: read_layer(path) for path in SOURCES.rglob("CMakeLists.txt")}
    return {
        path: next(layers[folder] for folder in path.parents if folder in layers)
        for path in sorted(SOURCES.rglob("*"))
        if path.suffix in (".cc", ".h")
    }


def includes(path: Path) -> list[str]:
    """What the file includes, in order, each in its quotes or angle brackets."""
    return re.findall(r'^#\s*include\s*(<.+?>|".+?")', path.read_text(), re.MULTILINE)
