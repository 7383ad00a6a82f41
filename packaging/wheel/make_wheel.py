"""Makes the wheel sheaf_server: make_wheel.py PROGRAM FOLDER. `./dev package server` runs it."""

import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
# These are compiled into the command, so ldd does not show them.
BUILT_IN = [
    "/usr/include/CLI/CLI.hpp",
    "/usr/include/boost/version.hpp",
    "/usr/include/rapidjson/rapidjson.h",
    "/usr/include/rocksdb/db.h",
    "/usr/include/tl/expected.hpp",
    "/usr/include/xxhash.h",
]
# The wheel's platform tag promises that the system has these.
FROM_THE_SYSTEM = {"libc6", "libgcc-s1", "libstdc++6", "zlib1g"}

METADATA = """\
Metadata-Version: 2.4
Name: sheaf-server
Version: {version}
Summary: The command of Sheaf, a NoSQL table server with the APIs of V3IO and DynamoDB
License: Apache-2.0. The libraries that it holds have their own: see licenses/README
Requires-Python: >=3.9
"""
WHEEL = """\
Wheel-Version: 1.0
Generator: sheaf
Root-Is-Purelib: false
Tag: py3-none-linux_{machine}
"""
LICENCES_README = """\
Sheaf is under the licence in LICENSE. This wheel also holds code from the Debian packages below.
Each has its notices and licence in a file of its name, which may refer to common-licenses/.
`apt-get source SOURCE=VERSION` fetches its source. The shared libraries lie in sheaf_server.libs,
changed only in the names by which they find each other, and you may replace them.

PACKAGE SOURCE=VERSION FILES
"""


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def packages_in(program: Path) -> dict[str, list[str]]:
    """The Debian packages whose code the wheel will hold, each with the names of those files."""
    libraries = re.findall(r"=> (/\S+)", output_of("ldd", program))
    # dpkg knows a library under /lib or under /usr/lib, which are one folder.
    patterns = [f"*{path.removeprefix('/usr')}" for path in libraries + BUILT_IN]
    found = output_of("dpkg-query", "--search", *patterns)
    packages = defaultdict(list)
    for package, path in re.findall(r"^([^:\s]+)\S* (/\S+)$", found, re.MULTILINE):
        if package not in FROM_THE_SYSTEM:
            packages[package].append(Path(path).name)
    return packages


def copy_licences(program: Path, folder: Path) -> None:
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    shutil.copy(HERE.parents[1] / "LICENSE", folder)
    lines = []
    for package, files in sorted(packages_in(program).items()):
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / package)
        source = output_of("dpkg-query", "-Wf", "${source:Package}=${source:Version}\n", package)
        lines.append(f"{package} {source.split()[0]} {' '.join(files)}\n")
    (folder / "README").write_text(LICENCES_README + "".join(lines))


def lay_out(program: Path, root: Path) -> None:
    package = root / "sheaf_server"
    shutil.copytree(HERE / "sheaf_server", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "bin").mkdir()
    subprocess.run(["strip", "-o", package / "bin/sheaf", program], check=True)

    version = output_of(program, "--version").split()[1]
    info = root / f"sheaf_server-{version}.dist-info"
    copy_licences(program, info / "licenses")
    (info / "METADATA").write_text(METADATA.format(version=version))
    (info / "WHEEL").write_text(WHEEL.format(machine=platform.machine()))
    (info / "entry_points.txt").write_text("[console_scripts]\nsheaf = sheaf_server:main\n")


def run_tool(*words: str | Path) -> None:
    """Shows what the tool said only if it fails."""
    done = subprocess.run([sys.executable, "-m", *words], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)


def main(program: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        lay_out(program, Path(scratch, "root"))
        run_tool("wheel", "pack", "--dest-dir", scratch, Path(scratch, "root"))
        [unrepaired] = Path(scratch).glob("*.whl")
        run_tool("auditwheel", "repair", "--wheel-dir", folder, unrepaired)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
