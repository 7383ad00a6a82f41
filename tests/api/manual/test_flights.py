"""examples/flights.py on a tenth of its flights: the SDK takes minutes to write them all."""

import os
import subprocess
import sys

from harness import ROOT, Api
from manual import follow, steps
from wire import put

ANSWERS = [
    "The year's first flight: 1 found, equal to pandas",
    "Flights of N725MQ in March: 8 found, equal to pandas",
    "Flights that left JFK over two hours late: 321 found, equal to pandas",
]


def run_example(server, *arguments):
    return subprocess.run(
        [sys.executable, ROOT / "examples" / "flights.py", "--tenth", *arguments],
        env={**os.environ, "V3IO_API": server.url, "V3IO_ACCESS_KEY": "any"},
        capture_output=True,
        text=True,
    )


def test_the_answers_equal_those_of_pandas_before_and_after_a_crash(start_server):
    server = start_server()
    follow([step for step in steps("README.md") if "flights" in step[0]], server.url, ROOT)

    server.kill()
    api = Api(server.start().url)
    assert len(api.scan("/bigdata/flights/", AttributesToGet="__name")) == 33_678
    again = run_example(server, "--skip-load")
    assert (again.returncode, again.stdout.splitlines()) == (0, ANSWERS), again.stderr

    put(api, "/bigdata/flights/N725MQ.2013-03-32", carrier="none")
    spoiled = run_example(server, "--skip-load")
    assert spoiled.returncode == 1 and "N725MQ in March" in spoiled.stderr
