"""Seeded random operations give the same results and errors on a mount as in a local folder."""

import os
import random
import stat

import pytest
from harness import rounds

STEPS = 2000
NAMES = ["a", "a.1", "b"]
SLOTS = 4


class Folder:
    """Operations by relative path, and on descriptors that stay open in numbered slots."""

    def __init__(self, root):
        self.root = root
        self.slots = {}

    def attempt(self, operation, *arguments):
        try:
            return getattr(self, operation)(*arguments)
        except OSError as error:
            return os.strerror(error.errno)

    def open(self, slot, path, flags):
        self.close(slot)
        if not (self.root / path).is_dir():
            self.slots[slot] = os.open(self.root / path, flags, 0o644)

    def close(self, slot):
        if slot in self.slots:
            os.close(self.slots.pop(slot))

    def on_slot(self, slot, call, *arguments):
        return slot in self.slots and call(self.slots[slot], *arguments)

    def on_path(self, path, call, *arguments):
        return call(self.root / path, *arguments)

    def rename(self, path, to):
        os.rename(self.root / path, self.root / to)


def status(file):
    found = os.stat(file)
    is_file = stat.S_ISREG(found.st_mode)
    return found.st_mode, is_file and (found.st_size, found.st_nlink)


def names(folder):
    return sorted(os.listdir(folder))


def read(path):
    return path.read_bytes()


def write(path, data):
    return path.write_bytes(data)


def set_time(path, nanoseconds):
    os.utime(path, ns=(0, nanoseconds))
    return os.stat(path).st_mtime_ns


def contents(root):
    return {p.relative_to(root): (status(p), p.is_file() and read(p)) for p in root.rglob("*")}


def random_step(chooser):
    def path():
        return "/".join(chooser.choices(NAMES, k=chooser.choice([1, 1, 1, 2, 2, 3])))

    def size():
        return chooser.choice([1, 700, 4096, 50_000, 256 * 1024]) * chooser.randrange(5)

    slot, data = chooser.randrange(SLOTS), chooser.randbytes(size())
    flags = chooser.choice([os.O_RDWR, os.O_RDWR, os.O_WRONLY]) | chooser.choice(
        [0, os.O_CREAT, os.O_CREAT, os.O_CREAT | os.O_EXCL, os.O_TRUNC, os.O_CREAT | os.O_APPEND]
    )
    weighted = [
        (5, ("open", slot, path(), flags)),
        (6, ("on_slot", slot, os.pwrite, data, size())),
        (3, ("on_slot", slot, os.write, data)),
        (6, ("on_slot", slot, os.pread, size(), size())),
        (2, ("on_slot", slot, os.ftruncate, size())),
        (1, ("on_slot", slot, os.fsync)),
        (2, ("on_slot", slot, status)),
        (2, ("on_path", path(), read)),
        (1, ("on_path", path(), write, data)),
        (1, ("on_path", path(), os.truncate, size())),
        (2, ("on_path", path(), status)),
        (1, ("on_path", path(), names)),
        (2, ("on_path", path(), os.mkdir, 0o750)),
        (1, ("on_path", path(), os.rmdir)),
        (2, ("on_path", path(), os.unlink)),
        (1, ("on_path", path(), os.chmod, 0o700 | chooser.randrange(0o100))),
        (1, ("on_path", path(), set_time, chooser.randrange(2 * 10**18))),
        (3, ("rename", path(), path())),
    ]
    weights, steps = zip(*weighted, strict=True)
    return chooser.choices(steps, weights)[0]


@pytest.mark.parametrize("seed", range(4))
def test_a_mount_behaves_like_a_local_folder(mounted, start_mount, sheaf, table, tmp_path, seed):
    chooser = random.Random(seed)
    local, remote = Folder(tmp_path / "local"), Folder(mounted)
    local.root.mkdir()
    # No step names it, so the comparison at the end is never of two empty folders.
    for folder in [local, remote]:
        (folder.root / "kept").write_bytes(b"kept")
    try:
        for number in range(rounds(STEPS)):
            step = random_step(chooser)
            got, expected = remote.attempt(*step), local.attempt(*step)
            if got != expected:
                pytest.fail(f"step {number}, {step!s:.200}: {got!s:.80} for {expected!s:.80}")
    finally:
        for slot in range(SLOTS):
            local.close(slot)
            remote.close(slot)
    # Another mount has no cache that could hide what the server lacks.
    assert contents(start_mount(sheaf, "--root", table).path) == contents(local.root) != {}
