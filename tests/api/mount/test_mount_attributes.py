"""Programs that move or save a file by copying it do not destroy an item's attributes."""

import errno
import os
import shutil
import subprocess

import pytest
import wire
from mount_harness import fails_with, shell


@pytest.fixture
def mount(start_mount, sheaf, api, table):
    """All containers, with a partitioned table, an item with a hidden attribute and plain files."""
    wire.put(api, table + "trips/day=1/ann", km=12.5)
    wire.write(api, table + "trips/.#schema", b"{}")
    wire.put(api, table + "hidden", __kept=1)
    wire.write(api, table + "files/deep/a", b"text")
    return start_mount(sheaf)


def refusal(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode != 0
    return done.stderr


def assert_intact(api, table):
    assert wire.get(api, table + "trips/day=1/ann") == {"km": 12.5}
    assert wire.read(api, table + "trips/.#schema") == b"{}"
    assert wire.get(api, table + "hidden", "__kept") == {"__kept": 1}


@pytest.mark.parametrize("name", ["trips", "trips/day=1/ann", "hidden"])
def test_attributes_are_not_moved_to_another_container(mount, api, table, table_name, name):
    source, target = mount.path / table[1:] / name, mount.path / "users" / table_name
    assert "not permitted" in refusal("mv", source, target)
    assert not target.exists() and "lack the attributes" in mount.log.read_text()
    assert_intact(api, table)


def test_plain_files_are_moved_to_another_container(mount, api, table, table_name):
    shell(mount.path, f"mv {table[1:]}files users/{table_name}")
    assert wire.read(api, f"/users/{table_name}/deep/a") == b"text"
    assert api.call("GetStatus", table + "files").status == 404


@pytest.mark.parametrize("name", ["trips", "hidden"])
def test_a_move_out_of_the_mount_leaves_the_items(mount, api, table, tmp_path, name):
    source = mount.path / table[1:] / name
    assert "not permitted" in refusal("mv", source, tmp_path / "by mv")
    with fails_with(errno.EPERM):
        shutil.move(source, tmp_path / "by python")
    assert_intact(api, table)
    shell(source.parent, f"rm -r {name}")
    assert api.call("GetStatus", table + name).status == 404


def test_saving_by_rename_is_refused_and_writing_in_place_is_not(mounted, api, table):
    wire.put(api, table + "a", n=1)
    wire.put(api, table + "b", n=2)
    wire.write(api, table + "a", b"old\n")
    assert "not permitted" in refusal("sed", "-i", "s/old/new/", mounted / "a")
    assert (mounted / "a").read_text() == "old\n"
    with fails_with(errno.EPERM):
        os.rename(mounted / "a", mounted / "a~")
    (mounted / "a").write_text("new\n")
    assert (wire.get(api, table + "a"), wire.read(api, table + "a")) == ({"n": 1}, b"new\n")
    os.rename(mounted / "a", mounted / "b")
    assert wire.get(api, table + "b") == {"n": 1}
