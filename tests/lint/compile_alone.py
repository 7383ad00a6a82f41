"""Fails unless each file of src/ compiles by itself, which the unity build does not show.

Takes a build folder of Clang, in which the precompiled header and generated sources are built.
Only the libraries' headers are precompiled, so a missing include of our own is always found.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from layers import SOURCES, includes, layers_by_file


def layer_commands(build: Path) -> dict[str, list[str]]:
    """Each layer's compiler command, without its input and output."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if unity := re.search(r"/sheaf_(\w+)\.dir/Unity/", entry["file"]):
            words = shlex.split(entry["command"])
            commands[unity[1]] = [*words[: words.index("-o")], "-w"]
    return commands


def compiles(command: list[str]) -> bool:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    sys.stderr.write(result.stderr)
    return result.returncode == 0


def with_library_headers(command: list[str], files: list[Path], header: Path) -> list[str]:
    """Precompiles the slow headers that several of `files` reach, on top of the common ones."""
    slow = ("<absl/", "<boost/", "<google/", "<mongoc/", "<rapidjson/", "<rocksdb/")
    shared = {name for path in files if path.suffix == ".h" for name in includes(path)}
    lines = [f"#include {name}\n" for name in sorted(shared) if name.startswith(slow)]
    if not lines:
        return command
    header.write_text("".join(lines))
    output = f"{header}.pch"
    emit = ["-fpch-instantiate-templates", "-x", "c++-header", str(header), "-o", output]
    subprocess.run([*command, *emit], check=True)
    return [output if word.endswith(".pch") else word for word in command]


def main(build: Path) -> str | None:
    by_file = layers_by_file()
    commands = layer_commands(build)
    sources = [path for path in by_file if path.suffix == ".cc"]
    # A header is checked already if a source includes it before all else.
    checked = {SOURCES / name[1:-1] for path in sources for name in includes(path)[:1]}
    files = [path for path in by_file if path not in checked]

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:

        def prepare(name: str) -> tuple[str, list[str]]:
            own = [path for path, layer in by_file.items() if layer.name == name]
            return name, with_library_headers(commands[name], own, Path(folder, f"{name}.h"))

        prepared = dict(pool.map(prepare, {layer.name for layer in by_file.values()}))

        def check(path: Path) -> bool:
            language = "c++-header" if path.suffix == ".h" else "c++"
            command = prepared[by_file[path].name]
            return compiles([*command, "-fsyntax-only", "-x", language, str(path)])

        outcomes = zip(files, pool.map(check, files), strict=True)
        failed = [str(path.relative_to(SOURCES.parent)) for path, ok in outcomes if not ok]
    return f"These files do not compile alone: {' '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
