"""Listings of containers and directories, and DirSetAttr."""

import random
import re
from datetime import datetime

import pytest
from wire import (
    NOT_FOUND,
    assert_invalid,
    delete,
    directories_in,
    error_of,
    get,
    listing,
    listing_order,
    listing_pages,
    objects_in,
    put_many,
    request_listing,
    write,
    xml_of,
)

DETAILS = {"AccessTime", "CreatingTime", "Mode", "UID", "GID", "InodeNumber"}


def children(element):
    return {child.tag: child.text for child in element}


def seconds(text):
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{1,6}Z", text)
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()


def test_the_root_lists_containers(api):
    reply = api.request("GET", "/")
    assert reply.headers["Content-Type"] == "application/xml"
    assert reply.body.startswith(b"<?xml ")
    root = xml_of(reply)
    assert root.tag == "ListAllMyBucketsResult"
    assert children(root.find("Owner")) == {"ID": "0", "DisplayName": "sheaf"}
    buckets = [children(bucket) for bucket in root.find("Buckets")]
    assert {"bigdata", "users", "projects"} <= {bucket["Name"] for bucket in buckets}
    assert len({int(bucket["Id"]) for bucket in buckets}) == len(buckets)
    for bucket in buckets:
        assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{6}\+00:00", bucket["CreationDate"])


@pytest.mark.parametrize("suffix", ["", "/", "?", "?prefix=", "/?prefix=/", "?&max-keys=5"])
def test_a_container_lists_its_root(api, table_name, suffix):
    api.ok("CreateContainer", f"/{table_name}")
    write(api, f"/{table_name}/f")
    write(api, f"/{table_name}/d/below")
    page = xml_of(api.request("GET", f"/{table_name}{suffix}"))
    assert (objects_in(page), directories_in(page)) == (["f"], ["d/"])


def test_a_listing_has_exactly_these_elements(api, table, table_name):
    write(api, table + "a.csv", b"twelve bytes")
    write(api, table + "sub/below")
    reply = request_listing(api, table_name)
    assert reply.headers["Content-Type"] == "application/xml"
    assert reply.body.startswith(b"<?xml ")
    page = xml_of(reply)
    assert page.tag == "ListBucketResult"
    assert children(page) == {
        "Name": "bigdata",
        "Prefix": table_name,
        "Marker": None,
        "Delimiter": "/",
        "NextMarker": f"{table_name}/sub",
        "MaxKeys": "1000",
        "IsTruncated": "false",
        "Contents": None,
        "CommonPrefixes": None,
    }
    assert children(page.find("CommonPrefixes")) == {"Prefix": f"{table_name}/sub/"}
    entry = children(page.find("Contents"))
    mtime = get(api, table + "a.csv", "__mtime_secs")["__mtime_secs"]
    assert int(seconds(entry.pop("LastModified"))) == mtime
    assert entry == {"Key": f"{table_name}/a.csv", "Size": "12"}


def test_prefix_info_adds_details(api, table, table_name):
    write(api, table + "f", b"x")
    write(api, table + "d/")
    page = listing(api, table_name, prefix_info=1)
    file, directory = children(page.find("Contents")), children(page.find("CommonPrefixes"))
    assert set(file) == DETAILS | {"Key", "Size", "LastModified"}
    assert set(directory) == DETAILS | {"Prefix", "LastModified"}
    assert (file["Mode"], directory["Mode"], file["UID"]) == ("0100664", "040775", "0")
    assert int(file["InodeNumber"]) == get(api, table + "f", "**")["__inode_number"]
    for entry in [file, directory]:
        times = {seconds(entry[tag]) for tag in ["AccessTime", "CreatingTime", "LastModified"]}
        assert len(times) == 1

    write(api, table + "d/below")
    assert children(listing(api, table_name, prefix_info=1).find("CommonPrefixes")) == directory


def test_prefix_only_lists_directories(api, table, table_name):
    for path in ["a", "b=1/", "c", "d=2/", "e"]:
        write(api, table + path)
    pages = list(listing_pages(api, table_name, prefix_only=1, max_keys=1))
    assert [directories_in(p) for p in pages] == [[f"{table_name}/b=1/"], [f"{table_name}/d=2/"]]
    assert not any(objects_in(page) for page in pages)


def test_the_prefix_is_a_directory_not_the_start_of_a_name(api, table, table_name):
    write(api, table + "file")
    for prefix in [
        table_name[:-1],
        f"{table_name}/fi",
        f"{table_name}/file",
        f"{table_name}/file/",
    ]:
        assert error_of(request_listing(api, prefix)) == NOT_FOUND
        assert error_of(request_listing(api, prefix, max_keys=0)) == NOT_FOUND


@pytest.mark.parametrize(
    ("prefix", "start"),
    [("T/p", "T/p/"), ("/T/p/", "T/p/"), ("/T//p", "T//p/"), ("//T/p//", "/T/p//")],
)
def test_entries_repeat_the_slashes_of_the_prefix(api, table, table_name, prefix, start):
    write(api, table + "p/a.csv")
    write(api, table + "p/sub/")
    page = listing(api, prefix.replace("T", table_name))
    start = start.replace("T", table_name)
    assert (objects_in(page), directories_in(page)) == ([start + "a.csv"], [start + "sub/"])
    assert page.findtext("NextMarker") == start + "sub"


def test_an_empty_page_still_has_the_mandatory_elements(api, table, table_name):
    write(api, table + "full/f")
    write(api, table + "empty/")
    for page in [
        listing(api, f"{table_name}/empty"),
        listing(api, f"{table_name}/full", max_keys=0),
        listing(api, f"{table_name}/full", marker=f"{table_name}/full/f"),
    ]:
        assert (page.findtext("NextMarker"), page.findtext("IsTruncated")) == ("", "false")
        assert page.findtext("Name") and page.findtext("MaxKeys") and not objects_in(page)


def test_a_row_group_is_contiguous_in_name_order(api, table, table_name):
    names = [".#schema", "B", "a-b", "a", "a.", "a.1", "a.10", "a.9", "a0", "é"]
    put_many(api, table, dict.fromkeys(names, {}))
    assert objects_in(listing(api, table_name)) == [f"{table_name}/{name}" for name in names]


@pytest.mark.parametrize(("count", "max_keys"), [(40, 1), (40, 8), (40, 40), (12_000, 700)])
def test_pages_merge_objects_and_directories(api, table, table_name, count, max_keys):
    rng = random.Random(count)
    names = [f"{n}{rng.choice(['', '.', '.x', '-y'])}" for n in range(count)]
    directories = set(rng.sample(names, 10))
    put_many(api, table, {name: {} for name in names if name not in directories})
    for name in directories:
        write(api, f"{table}{name}/")

    paths = [f"{table_name}/{name}" for name in sorted(names, key=listing_order)]
    expected = [paths[start : start + max_keys] for start in range(0, count, max_keys)]
    pages = listing_pages(api, table_name, max_keys=max_keys)
    for page, entries in zip(pages, expected, strict=True):
        is_directory = {path: path.split("/")[1] in directories for path in entries}
        assert objects_in(page) == [path for path in entries if not is_directory[path]]
        assert directories_in(page) == [path + "/" for path in entries if is_directory[path]]
        assert page.findtext("NextMarker") == entries[-1]


def test_an_object_and_a_directory_of_one_name_share_a_page(api, table, table_name):
    for path in ["a", "a/", "b"]:
        write(api, table + path)
    pages = listing_pages(api, table_name, max_keys=1)
    assert [(len(objects_in(p)), len(directories_in(p))) for p in pages] == [(1, 1), (1, 0)]


def test_only_the_last_component_of_a_marker_counts(api, table, table_name):
    put_many(api, table, dict.fromkeys("abc", {}))
    delete(api, table + "b")
    for marker in ["b", "elsewhere/b", f"/{table_name}//b"]:
        page = listing(api, table_name, marker=marker)
        assert (objects_in(page), page.findtext("Marker")) == ([f"{table_name}/c"], marker)


def test_a_query_may_be_barely_escaped(api, table, table_name):
    put_many(api, table + "a+b=c/", dict.fromkeys(["100%", "100%z"], {}))
    query = f"&prefix={table_name}/a+b=c&marker={table_name}/a+b=c/100%"
    page = xml_of(api.request("GET", f"/bigdata/?{query}"))
    assert objects_in(page) == [f"{table_name}/a+b=c/100%z"]


@pytest.mark.parametrize("marker", ["%01", "%FF", "a%00/b"])
def test_a_marker_cannot_break_the_xml(api, table, table_name, marker):
    write(api, table)
    reply = api.request("GET", f"/bigdata?prefix={table_name}&marker={marker}")
    if reply.status == 200:
        assert xml_of(reply).findtext("IsTruncated") == "false"
    else:
        assert_invalid(reply)


@pytest.mark.parametrize("max_keys", ["-1", "ten", "1.5"])
def test_a_bad_max_keys_is_refused(api, max_keys):
    assert_invalid(request_listing(api, "", max_keys=max_keys), "max-keys")


def test_dir_set_attr_shows_in_listings(api, table, table_name):
    def details():
        return children(listing(api, table_name, prefix_info=1).find("CommonPrefixes"))

    assert error_of(api.call("DirSetAttr", table + "d/", uid=0, gid=0)) == NOT_FOUND
    write(api, table + "d/")
    before = details()
    times = {"mtime.sec": 86400, "mtime.nsec": 500_000_000, "atime.sec": 60, "ctime.nsec": 7}
    api.ok("DirSetAttr", table + "d/", mode=0o750, uid=1000, gid=255, **times)
    after = details()
    assert (after["Mode"], after["UID"], after["GID"]) == ("040750", "3e8", "ff")
    assert (seconds(after["LastModified"]), seconds(after["AccessTime"])) == (86400.5, 60)
    assert after["CreatingTime"] == before["CreatingTime"]

    api.ok("DirSetAttr", table + "d/", uid=1, gid=255)
    assert details() == after | {"UID": "1"}


@pytest.mark.parametrize(
    "members", [{"uid": -1}, {"mode": "rwx"}, {"mtime.sec": 1, "mtime.nsec": 10**9}], ids=str
)
def test_a_bad_dir_set_attr_is_refused(api, table, members):
    write(api, table)
    assert_invalid(api.call("DirSetAttr", table, **members))
