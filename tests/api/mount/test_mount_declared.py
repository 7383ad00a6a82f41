"""The mount on a declared table."""

import errno
import json
import os
import subprocess

import pytest
import wire
from mount_harness import fails_with, shell

LONG_KEY = "x" * 300


@pytest.fixture
def orders(api, table):
    keys = {"name": "email", "type": "string"}, {"name": "n", "type": "long"}
    api.ok("CreateTable", table + "orders/", Key=keys[0], SortingKey=keys[1])
    return table + "orders/"


def test_items_are_files_with_attributes_of_every_type(mounted, api, orders):
    item = {"price": {"DEC": "19.99"}, "note": {"NULL": True}, "tags": {"L": [{"SS": ["a"]}]}}
    api.ok("PutItem", orders, Key=["a/b@shop.example", "10"], Item=item)
    api.ok("PutItem", orders, Key=[LONG_KEY, "1"], Item=item)
    [path] = (mounted / "orders").glob("[!.]*")
    path.write_text("body")
    path = path.rename(path.with_name("bob.11"))
    attributes = {name[5:]: json.loads(os.getxattr(path, name)) for name in os.listxattr(path)}
    assert attributes == item | {"email": {"S": "bob"}, "n": {"N": "11"}}
    assert (path.read_text(), path.stat().st_size) == ("body", 4)
    with fails_with(errno.EINVAL):
        path.rename(path.with_name("README"))
    (mounted / "orders/new").write_text("other")
    with fails_with(errno.EPERM):
        (mounted / "orders/new").rename(path)


def test_names_that_are_no_keys_are_plain_files(mounted, api, orders):
    shell(mounted / "orders", "echo old > README; sed -i s/old/new/ README; cp README a.txt")
    assert wire.read(api, orders + "a.txt") == b"new\n"
    assert os.listxattr(mounted / "orders/README") == []
    assert sorted(os.listdir(mounted / "orders")) == [".#schema", "README", "a.txt"]


def test_a_listing_of_several_pages_has_each_short_name_once(mounted, api, orders):
    keys = [["ann", str(n)] for n in range(1100)] + [[LONG_KEY, str(n)] for n in range(1100)]
    api.ok("BatchWriteItem", orders, Operations=[{"Put": {"Key": key}} for key in keys])
    (mounted / "orders/ann.5x").mkdir()
    expected = [".#schema", "ann.5x", *(f"ann.{n}" for n in range(1100))]
    assert sorted(os.listdir(mounted / "orders")) == sorted(expected)


def test_rm_r_removes_the_table_unless_it_holds_items_that_it_cannot_see(mounted, api, orders):
    for email in ["ann@shop.example", LONG_KEY]:
        api.ok("PutItem", orders, Key=[email, "1"], Item={})
    done = subprocess.run(["rm", "-r", mounted / "orders"], capture_output=True, text=True)
    assert "not empty" in done.stderr
    assert wire.plain(api.ok("GetItem", orders, Key=[LONG_KEY, "1"])["Item"])["email"] == LONG_KEY
    api.ok("Transact", orders, Operations=[{"Delete": {"Key": [LONG_KEY, "1"]}}])
    shell(mounted, "rm -r orders")
    assert api.call("DescribeTable", orders).status == 404


def test_a_definition_is_not_lost_by_a_move_to_another_container(start_mount, sheaf, api, orders):
    root = start_mount(sheaf).path
    with fails_with(errno.EPERM):
        os.rename(root / orders[1:], root / "users/orders")
    os.rename(root / orders[1:], root / f"{orders[1:-1]}2")
    assert api.ok("DescribeTable", f"{orders[:-1]}2/")["Kind"] == "declared"
