"""Stores and servers of other releases."""

import pytest
from harness import Server

from tests.upgrade import documents
from tests.upgrade.answers import assert_opens_whole, samples_with


@pytest.mark.parametrize("sample", samples_with(documents.FILE), ids=lambda path: path.name)
def test_a_store_of_an_earlier_release_opens_whole(sample, databases, tmp_path):
    uri = databases.new()
    documents.load(sample, databases.of(uri))
    assert_opens_whole(Server(tmp_path / "data", "--collect-after", 0, engine=uri), sample)
