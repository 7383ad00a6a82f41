"""No two items have the values of a unique index."""

import time

import pytest
from harness import rounds
from indexes import create_index, found, settled
from row_groups import attempt, concurrently, contents, delete, fill, move, put, transact, update
from tables import schema_of
from wire import assert_invalid, put_many, typed

USERS = schema_of("id", id="string", email="string", month="long")


@pytest.fixture
def users(api, table):
    fill(api, table, {"ann": {"email": "a"}, "bob": {"email": "b"}})
    create_index(api, table, "by_email", ["email"], Unique=True)
    return table


def emails(api, table):
    return {
        name: item.get("email") for name, item in contents(api, table).items() if name[0] != "."
    }


@pytest.mark.parametrize(
    ("function", "item", "members"),
    [
        ("PutItem", "cy", {"Item": typed(email="a")}),
        ("UpdateItem", "bob", {"UpdateExpression": "email = 'a'"}),
        ("Transact", "", {"Operations": [put("cy.1"), put("cy.2", {"email": "a"})]}),
        ("WriteRows", "", {"Schema": USERS, "Rows": [["cy", "c", 1], ["di", "a", 1]]}),
        ("WriteRows", "", {"Schema": USERS, "Rows": [["ann", "c", 1], ["di", "c", 1]]}),
    ],
)
def test_a_repeat_is_refused_and_changes_nothing(api, users, function, item, members):
    reply = api.call(function, users + item, **members)
    assert_invalid(reply, "by_email", "'ann'")
    assert function != "Transact" or reply.json["FailedOperation"] == 1
    assert emails(api, users) == {"ann": "a", "bob": "b"}


def test_a_batch_refuses_only_the_repeats(api, users):
    operations = [put(f"k{n}", {"email": f"e{n // 2}"}) for n in range(300)]
    results = api.ok("BatchWriteItem", users, Operations=operations)["Results"]
    assert all(bool(results[n]) != bool(results[n + 1]) for n in range(0, 300, 2))
    assert len(set(emails(api, users).values())) == len(emails(api, users)) == 152


def test_a_value_is_free_once_its_item_has_let_go_of_it(api, users, table_name):
    fill(api, users, {"ann": {"email": "a", "age": 3}})
    transact(api, users, move("ann", "cy"), CrossGroup=True)
    api.ok("Rename", f"{users}cy", To=f"{table_name}/di")
    transact(api, users, put("eve", {"email": "b"}), delete("bob"), CrossGroup=True)
    fill(api, users, {"di": {"email": "d"}})
    fill(api, users, {"fay": {"email": "a"}, "gus": {}, "hal": {}})
    assert emails(api, users) == {"di": "d", "eve": "b", "fay": "a", "gus": None, "hal": None}


def test_an_expired_item_holds_no_value(api, users):
    fill(api, users, {"cy": {"email": "c"}}, TimeToLive=1)
    time.sleep(1.05)
    fill(api, users, {"di": {"email": "c"}})
    assert_invalid(api.call("PutItem", f"{users}cy", Item=typed(email="c")), "'di'")
    assert found(api, users, "email == 'c'") == ["di"]


def test_numbers_are_the_same_by_value(api, users):
    fill(api, users, {"cy": {"email": 1}})
    for value in [{"N": "1.0"}, {"DEC": "1.00"}]:
        assert_invalid(api.call("PutItem", f"{users}di", Item={"email": value}), "by_email")
    fill(api, users, {"di": {"email": "1"}, "eve": {"email": True}})


def test_it_holds_for_all_its_columns_and_a_local_one_within_the_row_group(api, table):
    api.ok("SetTable", table)
    create_index(api, table, "pair", ["a"], ["b"], Unique=True)
    create_index(api, table, "seat", [], ["seat"], Unique=True)
    fill(api, table, {"w": {"a": 1, "b": 1}, "x": {"a": 1, "b": 2}, "y": {"a": 1}, "z": {"a": 1}})
    fill(api, table, {"car.1": {"seat": 1}, "bus.1": {"seat": 1}})
    assert_invalid(api.call("PutItem", f"{table}v", Item=typed(a=1, b=2)), "pair", "'x'")
    assert_invalid(api.call("PutItem", f"{table}car.2", Item=typed(seat=1)), "seat", "'car.1'")


def test_a_build_that_meets_a_repeat_fails_and_names_both_items(api, table):
    put_many(api, table, {f"k{n}": {"email": f"e{n}"} for n in range(rounds(3000))})
    fill(api, table, {"twin": {"email": "e7"}})
    api.ok("CreateIndex", table, Name="by_email", Key=["email"], Unique=True)
    index = settled(api, table, "by_email")
    assert index["State"] == "failed" and "'k7'" in index["Cause"] and "'twin'" in index["Cause"]
    fill(api, table, {"triplet": {"email": "e7"}})
    assert found(api, table, "email == 'e7'") == ["k7", "triplet", "twin"]


def test_it_must_have_the_partition_columns(api, table, table_name):
    rows = [["ann", "a", 1], ["bob", "a", 2]]
    api.ok("WriteRows", table, Schema=USERS, Rows=rows, PartitionBy=["month"])
    reply = api.call("CreateIndex", table, Name="by_email", Key=["email"], Unique=True)
    assert_invalid(reply, "'month'")
    create_index(api, table, "by_email", ["email", "month"], Unique=True)
    api.ok("Rename", f"{table}month=2/", To=f"{table_name}/month=3")
    reply = api.call("WriteRows", table, Schema=USERS, Rows=[["cy", "a", 4], ["di", "a", 3]])
    assert_invalid(reply, "by_email", "'bob'")
    reply = api.call("WriteRows", table, Schema=USERS, Rows=[["cy", "a", 4], ["di", "a", 4]])
    assert_invalid(reply, "by_email", "'cy'")
    assert found(api, table, "email == 'a' AND month IN (1, 3, 4)") == ["ann", "bob"]


def test_nothing_gets_around_it(api, users, table_name):
    assert_invalid(api.call("PutItem", f"{users}m=1/cy", Item=typed(email="a")), "by_email", "'m'")
    fill(api, f"/bigdata/{table_name}-other/", {"cy": {"email": "a"}})
    reply = api.call("Rename", f"/bigdata/{table_name}-other/", To=f"{table_name}/email=a")
    assert_invalid(reply, "by_email")
    assert_invalid(api.call("Rename", f"/bigdata/{table_name}-other/cy", To=f"{table_name}/cy"))
    reply = api.call("SetSchema", users, Schema=schema_of("email", email="string"))
    assert_invalid(reply, "by_email")
    assert emails(api, users) == {"ann": "a", "bob": "b"}


def test_racing_writers_of_a_value_have_one_winner(api, users):
    values = [f"e{n}" for n in range(rounds(100))]

    def claim_all(writer):
        return lambda own: [
            own.call("PutItem", f"{users}{writer}-{value}", Item=typed(email=value)).status
            for value in values
        ]

    statuses = concurrently(api, *map(claim_all, range(4)))
    assert [sorted(race) for race in zip(*statuses, strict=True)] == [[200, 400, 400, 400]] * len(
        values
    )


def test_writers_that_swap_values_never_deadlock(api, users):
    fill(api, users, {"cy": {"email": "c"}})

    def keep_swapping(a, b):
        def job(own):
            swaps = 0
            while swaps < rounds(30):
                held = emails(own, users)
                operations = [
                    update(
                        one,
                        f"email = '{held[other]}'",
                        ConditionExpression=f"email == '{held[one]}'",
                    )
                    for one, other in [(a, b), (b, a)]
                ]
                reply = attempt(own, users, *operations, CrossGroup=True)
                assert reply.status == 200 or reply.json["ErrorCode"] == -16777244, reply.body
                swaps += reply.status == 200

        return job

    pairs = [("ann", "bob"), ("bob", "cy"), ("cy", "ann"), ("bob", "ann")]
    concurrently(api, *(keep_swapping(*pair) for pair in pairs))
    assert sorted(emails(api, users).values()) == ["a", "b", "c"]
    assert [len(found(api, users, f"email == '{value}'")) for value in "abc"] == [1, 1, 1]


def test_writers_of_one_busy_item_all_get_their_turn(api, table):
    fill(api, table, {"counter": {"n": 0}})
    create_index(api, table, "by_n", ["n"], Unique=True)

    def count(own):
        for _ in range(20):
            own.ok("UpdateItem", f"{table}counter", UpdateExpression="n = n + 1")

    concurrently(api, *[count] * 8)
    assert found(api, table, "n IN (0, 159, 160)") == found(api, table, "n == 160") == ["counter"]


@pytest.mark.parametrize("partition", ["m=1/", "m=2/"])
def test_replacing_a_partition_is_refused_before_its_rows_are_written(api, table, partition):
    fill(api, f"{table}m=1/", {"ann": {"email": "a"}})
    create_index(api, table, "by_email", ["email", "m"], Unique=True)
    assert_invalid(api.call("StageTable", table + partition), "by_email", "drop the index")
