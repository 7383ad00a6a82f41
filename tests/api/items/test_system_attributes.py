"""The read-only attributes that every object has."""

import pytest
from wire import assert_invalid, delete, get, listing, names_of, plain, put, typed, write

NUMBERS = (
    "__size __mtime_secs __mtime_nsecs __ctime_secs __ctime_nsecs __atime_secs __atime_nsecs "
    "__mode __uid __gid __inode_number __collection_id __obj_type"
).split()


def time_of(stat, kind):
    return stat[f"__{kind}_secs"], stat[f"__{kind}_nsecs"]


def test_two_stars_return_user_system_and_hidden_attributes(api, table):
    put(api, table + "a.b", n=1, __hidden=2)
    stat = get(api, table + "a.b", "**")
    assert sorted(stat) == sorted([*NUMBERS, "__name", "__hidden", "n"])
    assert all(type(stat[name]) is int for name in NUMBERS)
    fixed = {"__name": "a.b", "__size": 0, "__mode": 33204, "__uid": 0, "__gid": 0, "__obj_type": 1}
    assert fixed.items() <= stat.items()
    assert 0 < stat["__inode_number"] < 2**32
    assert [plain(item) for item in api.scan(table, AttributesToGet="**")] == [stat]


def test_each_is_usable_in_filters_conditions_and_updates(api, table):
    write(api, table + "k", b"body")
    stat = get(api, table + "k", ",".join(["__name", *NUMBERS]))
    assert len(stat) == len(NUMBERS) + 1
    condition = " AND ".join(f"{name} == {value!r}" for name, value in stat.items())
    assert names_of(api.scan(table, FilterExpression=condition)) == ["k"]
    copy = ";".join(f"was{name} = {name}" for name in stat)
    api.ok("UpdateItem", table + "k", ConditionExpression=condition, UpdateExpression=copy)
    assert get(api, table + "k") == {f"was{name}": value for name, value in stat.items()}


@pytest.mark.parametrize("name", ["__name", *NUMBERS, "__last_sequence_num", "__sharding_key"])
def test_none_can_be_written(api, table, name):
    assert_invalid(api.call("PutItem", table + "k", Item=typed(**{name: 1})), name)
    for update in [f"{name}=1", f"REMOVE {name}"]:
        assert_invalid(api.call("UpdateItem", table + "k", UpdateExpression=update), name)
    assert get(api, table + "k") is None


def test_ctime_is_the_creation_time_and_atime_is_mtime(api, table):
    put(api, table + "k")
    created = get(api, table + "k", "**")
    put(api, table + "k", n=1)
    write(api, table + "k", b"body")
    changed = get(api, table + "k", "**")
    assert time_of(created, "mtime") == time_of(created, "ctime") == time_of(changed, "ctime")
    assert time_of(changed, "atime") == time_of(changed, "mtime") > time_of(created, "mtime")
    assert get(api, table + "k", "**") == changed

    delete(api, table + "k")
    put(api, table + "k")
    assert time_of(get(api, table + "k", "**"), "ctime") > time_of(changed, "mtime")


def test_files_and_directories_have_distinct_lasting_inode_numbers(api, table, table_name):
    def inode_numbers():
        page = listing(api, table_name, prefix_info=1)
        return [int(number.text) for number in page.iter("InodeNumber")]

    for index in range(10):
        write(api, f"{table}file{index}", b"x" * index)
        write(api, f"{table}directory{index}/")
    numbers = inode_numbers()
    assert len(set(numbers)) == 20 and all(0 < number < 2**32 for number in numbers)

    write(api, table + "file1", b"y" * 10_000)
    write(api, table + "file2", b"y", append=True)
    write(api, table + "file3", b"")
    put(api, table + "file4", n=1)
    write(api, table + "directory1/")
    assert inode_numbers() == numbers


def test_collection_id_is_the_inode_number_of_the_parent(api, table, table_name):
    put(api, table + "parent/k")
    parent = listing(api, table_name, prefix_info=1).findtext("CommonPrefixes/InodeNumber")
    assert get(api, table + "parent/k", "__collection_id") == {"__collection_id": int(parent)}
