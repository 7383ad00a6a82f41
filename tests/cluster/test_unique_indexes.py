"""A unique index holds across servers, which share no lock but MongoDB's."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from harness import Api
from indexes import create_index, found
from row_groups import attempt, contents, fill, update
from wire import typed

T = "/bigdata/users/"
CONDITION_FAILED = -16777244
EMAILS = {"ann": "a", "bob": "b", "cy": "c"}


@pytest.fixture
def api(pair):
    with closing(Api(pair[0].url)) as api:
        fill(api, T, {name: {"email": email} for name, email in EMAILS.items()})
        create_index(api, T, "by_email", ["email"], Unique=True)
        yield api


def on_both(pair, work, arguments):
    """What work(api, argument) gave for each argument. The servers take them in turn."""

    def run(number, argument):
        with closing(Api(pair[number % 2].url)) as api:
            return work(api, argument)

    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(run, range(len(arguments)), arguments))


def emails(api):
    return {name: item["email"] for name, item in contents(api, T).items() if name[0] != "."}


def test_racing_writers_of_a_value_have_one_winner(pair, api):
    writers, values = range(4), [f"e{n}" for n in range(20)]
    start = Barrier(len(writers), timeout=60)

    def claim(own, writer, value):
        start.wait()
        return own.call("PutItem", f"{T}{writer}-{value}", Item=typed(email=value)).status

    statuses = on_both(pair, lambda own, it: [claim(own, it, value) for value in values], writers)
    winners = {}
    for value, race in zip(values, zip(*statuses, strict=True), strict=True):
        assert sorted(race) == [200, 400, 400, 400]
        winners[f"{race.index(200)}-{value}"] = value
    assert emails(api) == EMAILS | winners
    assert found(api, T, "email >= 'e'") == sorted(winners)


def test_writers_that_swap_values_never_deadlock(pair, api):
    def keep_swapping(own, names):
        swaps = 0
        while swaps < 5:
            held = emails(own)
            operations = [
                update(it, f"email = '{held[other]}'", ConditionExpression=f"email == '{held[it]}'")
                for it, other in (names, names[::-1])
            ]
            reply = attempt(own, T, *operations, CrossGroup=True)
            assert reply.status == 200 or reply.json["ErrorCode"] == CONDITION_FAILED, reply.body
            swaps += reply.status == 200

    on_both(pair, keep_swapping, [("ann", "bob"), ("bob", "ann"), ("bob", "cy"), ("cy", "ann")])
    owners = {email: name for name, email in emails(api).items()}
    assert [found(api, T, f"email == '{it}'") for it in "abc"] == [[owners[it]] for it in "abc"]
