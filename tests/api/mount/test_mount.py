"""Ordinary programs on a real mount, and what the web API then sees."""

import ctypes
import errno
import json
import mmap
import os
import random
import signal
import sqlite3
import stat
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas
import pytest
import wire
from cli_harness import MISSING, Cli
from harness import SHEAF, rounds
from mount_harness import fails_with, shell
from row_groups import eventually
from wire import MIB

# Everything that a copy with its metadata must keep.
DESCRIBE = """
    find . -mindepth 1 -printf '%p %y %m %U %l\\n' | sort
    find . -mindepth 1 -printf '%p %Ts\\n' | sort
    find . -type f -print0 | sort -z | xargs -0 cksum
"""


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    (folder / "a b/ü%20?#").mkdir(parents=True)
    (folder / "empty").mkdir(mode=0o700)
    for size, name in enumerate(["nothing", "a b/.hidden", "a b/ü%20?#/x\ny.tar.gz", "large"]):
        (folder / name).write_bytes(random.Random(size).randbytes(size**13))
    shell(
        folder, "chmod 751 large; ln -s 'a b/.hidden' link; find . -exec touch -hd 2001-02-03 {} +"
    )
    return folder


def test_a_table_is_a_directory_and_its_items_are_files(start_mount, sheaf, api, table):
    wire.put(api, table + "ann.1", km=12.5, city="Oslo", __hidden=1, **{" odd ": True})
    wire.write(api, table + "day=1/.#schema", b"{}")
    root = start_mount(sheaf).path
    assert {"bigdata", "projects", "users"} <= set(os.listdir(root))

    folder = root / table.strip("/")
    listed = shell(folder, "find . -mindepth 1 -printf '%P %M %s\\n' | sort").splitlines()
    assert listed == ["ann.1 -rw-rw-r-- 0", "day=1 drwxrwxr-x 0", "day=1/.#schema -rw-rw-r-- 2"]
    item = folder / "ann.1"
    values = {name: json.loads(os.getxattr(item, name)) for name in os.listxattr(item)}
    assert values == wire.typed(**{"user.km": 12.5, "user.city": "Oslo", "user. odd ": True})
    assert shell(folder, "getfattr --only-values -n user.city ann.1") == '{"S":"Oslo"}'
    with fails_with(errno.ENODATA):
        os.getxattr(item, "user.absent")

    shell(root, f"rm -r {table.strip('/')}")
    assert api.call("GetStatus", table).status == 404


def test_changing_a_file_keeps_its_attributes_and_a_copy_has_none(mounted, api, table):
    wire.put(api, table + "a", n=1)
    shell(mounted, "echo one > a; echo two >> a; truncate -s 6 a; chmod 600 a; mv a b; cp b c")
    assert wire.get(api, table + "b", "*,__mode") == {"n": 1, "__mode": 0o100600}
    assert wire.get(api, table + "c") == {}
    assert [wire.read(api, table + name) for name in "abc"] == [None, b"one\ntw", b"one\ntw"]


@pytest.mark.parametrize(
    "copy", ["cp -a {}/. .", "tar -cf - -C {} . | tar -xpf -", "rsync -a {}/ ."]
)
def test_a_tree_is_copied_with_its_metadata(mounted, source, start_mount, sheaf, table, copy):
    shell(mounted, copy.format(source))
    again = start_mount(sheaf, "--root", table).path
    assert shell(again, DESCRIBE) == shell(mounted, DESCRIBE) == shell(source, DESCRIBE)
    assert shell(again, "tar -cf - . | tar -tf - | wc -l") == "9\n"


def test_rsync_sends_only_what_changed(mounted, source):
    shell(mounted, f"rsync -a {source}/ .")
    assert shell(mounted, f"rsync -ai {source}/ .") == ""
    shell(source, "printf changed | dd of=large bs=1 seek=700000 conv=notrunc status=none")
    changes = shell(mounted, f"rsync -ai --inplace --no-whole-file {source}/ .")
    assert changes.split() == [">f..t......", "large"]
    assert (mounted / "large").read_bytes() == (source / "large").read_bytes()


def test_touch_sets_the_time_shown_while_the_version_rises(mounted, api, table):
    def version():
        return wire.version_of(api.call("GetItem", table + "f"))

    file = mounted / "f"
    file.write_text("x")
    for nanoseconds in (-(10**18) - 1, 0, 4 * 10**18 + 1):
        before = version()
        os.utime(file, ns=(7, nanoseconds))
        assert (file.stat().st_atime_ns, file.stat().st_mtime_ns) == (7, nanoseconds)
        assert before < version() < (4 * 10**9, 0)
    shell(mounted, "chmod 600 f; mv f g; mv g f")
    assert file.stat().st_mtime_ns == nanoseconds
    shell(mounted, "echo more >> f")
    assert divmod(file.stat().st_mtime_ns, 10**9) == version()


def test_pandas_reads_what_it_wrote(mounted):
    frame = pandas.DataFrame({"n": range(50_000), "half": [0.5, 1.5] * 25_000})
    frame["part"] = frame.n % 3
    frame.to_csv(mounted / "t.csv", index=False)
    frame.to_parquet(mounted / "t.parquet")
    frame.to_parquet(mounted / "parts", partition_cols=["part"])
    assert pandas.read_csv(mounted / "t.csv").equals(frame)
    assert pandas.read_parquet(mounted / "t.parquet").equals(frame)
    assert sorted(pandas.read_parquet(mounted / "parts").n) == list(frame.n)


def test_sqlite_and_a_shared_mapping_write_in_place(mounted, api, table):
    with closing(sqlite3.connect(mounted / "db")) as db:
        with db:
            db.execute("create table t (n, pad)")
            db.executemany("insert into t values (?, randomblob(300))", zip(range(3000)))
        with db:
            db.execute("delete from t where n % 100")
        db.execute("vacuum")
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(wire.read(api, table + "db"))
        assert db.execute("select sum(n) from t").fetchall() == [(sum(range(0, 3000, 100)),)]

    with open(mounted / "map", "w+b") as file:
        file.truncate(10_000)
        with mmap.mmap(file.fileno(), 0) as mapping:
            mapping[5000:5002] = b"hi"
            mapping.flush()
            assert wire.read(api, table + "map") == bytes(5000) + b"hi" + bytes(4998)


def test_a_large_file_streams_both_ways(mounted, api, table):
    data = random.Random(1).randbytes(20 * MIB + 3)
    (mounted / "f").write_bytes(data)
    assert wire.read(api, table + "f") == data
    assert (mounted / "f").read_bytes() == data


def cached_bytes(file):
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as mapping:
        pages = ctypes.create_string_buffer(len(mapping) // mmap.PAGESIZE)
        address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(mapping)))
        assert ctypes.CDLL(None).mincore(address, ctypes.c_size_t(len(mapping)), pages) == 0
    return sum(page & 1 for page in pages.raw) * mmap.PAGESIZE


def test_a_long_read_leaves_the_kernels_cache_and_reads_the_same_again(mounted):
    with open(mounted / "f", "wb") as file:
        for mib in range(0, 256, 16):
            os.pwrite(file.fileno(), b"%03d" % mib, mib * MIB)
        file.truncate(256 * MIB)
    with open(mounted / "f", "rb", buffering=0) as file:
        starts = [block[:3] for block in iter(lambda: file.read(16 * MIB), b"")]
        assert starts == [b"%03d" % mib for mib in range(0, 256, 16)]
        assert cached_bytes(file) < 128 * MIB
        assert [os.pread(file.fileno(), 3, mib * MIB) for mib in range(0, 256, 16)] == starts


def test_a_file_may_be_as_large_as_the_limit(mounted):
    with open(mounted / "f", "w+b", buffering=0) as file:
        os.pwrite(file.fileno(), b"end", 2**44 - 3)
        assert os.pread(file.fileno(), 9, 2**44 - 5) == b"\0\0end"
        with fails_with(errno.EFBIG):
            os.pwrite(file.fileno(), b"x", 2**44)
        with fails_with(errno.EFBIG):
            file.truncate(2**44 + 1)


def test_readers_see_whole_versions_while_an_editor_saves(mounted, api, table):
    versions = [bytes([n]) * (5000 + n) for n in range(rounds(200))]
    (mounted / "f").write_bytes(versions[0])

    def save():
        for version in versions:
            (mounted / ".f.new").write_bytes(version)
            os.replace(mounted / ".f.new", mounted / "f")

    with ThreadPoolExecutor() as pool:
        saving = pool.submit(save)
        while not saving.done():
            assert (mounted / "f").read_bytes() in versions
            assert wire.read(api, table + "f") in versions
        saving.result()
    assert os.listdir(mounted) == ["f"]


def test_an_open_file_follows_renames_and_outlives_its_name(mounted, api, table):
    (mounted / "d").mkdir()
    with open(mounted / "d/f", "w+b", buffering=0) as file:
        file.write(b"one ")
        shell(mounted, "mv d e; mv e/f e/g")
        file.write(b"two ")
        os.fsync(file.fileno())
        assert wire.read(api, table + "e/g") == b"one two "
        shell(mounted, "rm -r e")
        file.write(b"three")
        assert os.pread(file.fileno(), 99, 0) == b"one two three"
        assert os.fstat(file.fileno()).st_nlink == 0
    with tempfile.TemporaryFile(dir=mounted) as file:
        file.write(b"scratch")
        file.truncate(3)
        file.seek(0)
        assert file.read() == b"scr"
    assert api.ok("ListStatus", table)["Entries"] == []


def test_a_write_never_lands_in_a_file_that_took_the_name(mounted, api, table):
    descriptor = os.open(mounted / "f", os.O_WRONLY | os.O_CREAT)
    wire.delete(api, table + "f")
    wire.write(api, table + "f", b"theirs")
    os.write(descriptor, b"ours")
    with fails_with(errno.ESTALE):
        os.close(descriptor)
    assert (mounted / "f").read_bytes() == b"theirs"


def test_appends_from_two_mounts_all_arrive_whole(mounted, start_mount, sheaf, api, table):
    other = start_mount(sheaf, "--root", table).path
    loop = 'for n in $(seq 60); do printf "%0300d\\n" $n >> log; done'
    with ThreadPoolExecutor() as pool:
        list(pool.map(shell, [mounted, other], [loop, loop]))
    assert sorted(map(int, wire.read(api, table + "log").split())) == sorted([*range(1, 61)] * 2)


def test_changes_pass_between_the_mount_and_other_clients(mounted, api, table):
    wire.write(api, table + "f", b"old")
    assert (mounted / "f").read_bytes() == b"old"
    wire.write(api, table + "f", b"new and longer")
    assert (mounted / "f").read_bytes() == b"new and longer"

    with open(mounted / "f", "rb", buffering=0) as follower, open(mounted / "log", "wb", 0) as log:
        follower.read()
        wire.write(api, table + "f", b"!", append=True)
        log.write(b"never synced")
        assert eventually(follower.read) == b"!"
        assert eventually(lambda: wire.read(api, table + "log")) == b"never synced"
    wire.delete(api, table + "f")
    eventually(lambda: not (mounted / "f").exists())


def test_a_directory_hides_an_item_of_its_name(mounted, api, table):
    wire.write(api, table + "x", b"item")
    wire.write(api, table + "x/")
    assert [(entry.name, entry.is_dir()) for entry in os.scandir(mounted)] == [("x", True)]
    (mounted / "x").rmdir()
    assert (mounted / "x").read_bytes() == b"item"


def test_a_long_listing_makes_no_request_for_each_item(start_mount, sheaf, api, table):
    names = [f"{n % 70}.{n}" for n in range(5000)]
    wire.put_many(api, table, dict.fromkeys(names, {"n": 1}))
    mount = start_mount(sheaf, "--root", table)
    lines = shell(mount.path, "ls -l").splitlines()[1:]
    assert sorted(line.split()[-1] for line in lines) == sorted(names)
    # Later versions of ls ask this of every file.
    assert all(os.listxattr(entry) == ["user.n"] for entry in os.scandir(mount.path))
    assert mount.stop() == 0
    assert mount.requests < len(names) / 10


def test_removing_entries_while_listing_them_misses_none(mounted, api, table):
    wire.put_many(api, table, {str(n): {} for n in range(1100)})
    for entry in os.scandir(mounted):
        os.unlink(entry)
    assert api.scan(table) == []


def test_what_is_unsupported_has_its_errno(start_mount, sheaf, api, table, table_name):
    wire.write(api, table + "d/f", b"x")
    root = start_mount(sheaf).path
    d = root / table.strip("/") / "d"
    for number, call, *arguments in [
        (errno.EXDEV, os.rename, d / "f", root / "users" / table_name),
        (errno.EPERM, os.link, d / "f", d / "g"),
        (errno.EPERM, os.mkfifo, d / "g"),
        (errno.EPERM, os.mkdir, root / "new"),
        (errno.EPERM, os.mknod, root / "new", stat.S_IFREG),
        (errno.EPERM, os.rmdir, root / "users"),
        (errno.EPERM, os.rename, root / "users", root / "people"),
        (errno.EPERM, os.chmod, root, 0o700),
        (errno.ENOENT, os.stat, root / "1"),
        (errno.ENOTEMPTY, os.rmdir, d),
        (errno.ENOTSUP, os.setxattr, d / "f", "user.n", b"1"),
        (errno.ENOTSUP, os.removexattr, d / "f", "user.n"),
        (errno.ENAMETOOLONG, os.mkdir, d / ("x" * 256)),
        (errno.EINVAL, os.mkdir, bytes(d) + b"/\xff"),
        (errno.EINVAL, os.symlink, b"\xff", d / "g"),
    ]:
        with fails_with(number):
            call(*arguments)
    assert os.listdir(d) == ["f"]


def test_a_read_only_mount_changes_nothing(start_mount, sheaf, api, table):
    wire.write(api, table + "f", b"x")
    file = start_mount(sheaf, "--root", table, "--read-only").path / "f"
    for change in (file.unlink, file.touch, lambda: file.write_bytes(b"y")):
        with fails_with(errno.EROFS):
            change()
    assert file.read_bytes() == b"x"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_sends_what_is_left_and_unmounts(start_mount, sheaf, api, table, how):
    api.ok("SetTable", table)
    mount = start_mount(sheaf, "--root", table)
    descriptor = os.open(mount.path / "f", os.O_WRONLY | os.O_CREAT)
    os.write(descriptor, b"last words")
    assert mount.stop(how) == 0
    assert not mount.is_mounted()
    assert wire.read(api, table + "f") == b"last words"
    with fails_with(errno.ENOTCONN):
        os.close(descriptor)


def test_killing_it_leaves_no_mount_or_one_whose_remedy_is_named(start_mount, sheaf):
    # fusermount3 races with the end of the process, and now and then leaves the mount.
    for _ in range(3):
        killed = start_mount(sheaf)
        killed.stop(signal.SIGKILL)
        deadline = time.monotonic() + 10
        while killed.is_mounted() and time.monotonic() < deadline:
            time.sleep(0.05)
        if not killed.is_mounted():
            return
        assert "fusermount3 -u" in sheaf.fails("mount", killed.path)
    pytest.fail("no killed mount was removed")


def test_unmounting_ends_it(start_mount, sheaf):
    unmounted = start_mount(sheaf)
    subprocess.run(["fusermount3", "-u", unmounted.path], check=True, timeout=60)
    assert unmounted.process.wait() == 0


def test_a_mount_that_cannot_start_says_what_to_do(sheaf, endpoint, api, table, tmp_path):
    wire.write(api, table + "f", b"x")
    (tmp_path / "file").touch()
    assert "mkdir -p" in sheaf.fails("mount", tmp_path / "absent")
    assert "not a directory" in sheaf.fails("mount", tmp_path / "file")
    assert "is an item or a file" in sheaf.fails("mount", tmp_path, "--root", table + "f")
    assert "sheaf ls" in sheaf.fails("mount", tmp_path, "--root", table + "no", status=MISSING)
    assert "V3IO_ACCESS_KEY" in Cli(endpoint, "wrong").fails("mount", tmp_path)

    hide_devices = 'mount -t tmpfs none /dev && exec "$0" mount "$1"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide_devices, SHEAF, tmp_path]
    done = subprocess.run(command, env=sheaf.environment, capture_output=True, timeout=60)
    assert done.returncode == 1 and b"modprobe fuse" in done.stderr, done.stderr


def test_many_files_stream_at_once_while_their_directory_is_renamed(mounted, api, table):
    """Together they pass what the mount may buffer."""
    data = random.Random(2).randbytes(9 * MIB)
    (mounted / "0").mkdir()
    descriptors = [os.open(mounted / f"0/{n}", os.O_RDWR | os.O_CREAT) for n in range(6)]

    def stream(descriptor):
        with open(descriptor, "r+b", buffering=0) as file:
            for start in range(0, len(data), MIB):
                file.write(data[start : start + MIB])
            os.fsync(descriptor)
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            file.seek(0)
            return file.read() == data

    with ThreadPoolExecutor(len(descriptors)) as pool:
        streams, name = [pool.submit(stream, descriptor) for descriptor in descriptors], 0
        while not all(stream.done() for stream in streams):
            os.rename(mounted / str(name), mounted / str(name + 1))
            name += 1
    assert all(stream.result() for stream in streams)
    assert wire.read(api, f"{table}{name}/5") == data
