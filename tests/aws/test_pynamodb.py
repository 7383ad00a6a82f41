"""PynamoDB's models, indexes, optimistic locking and transactions."""

from datetime import UTC, datetime, timedelta

import pytest
from dynamodb_harness import Table, new_name
from pynamodb import attributes as kinds
from pynamodb.connection import Connection
from pynamodb.exceptions import PutError, TransactWriteError
from pynamodb.indexes import (
    AllProjection,
    GlobalSecondaryIndex,
    KeysOnlyProjection,
    LocalSecondaryIndex,
)
from pynamodb.models import Model
from pynamodb.transactions import TransactGet, TransactWrite

START = datetime(2030, 1, 1, tzinfo=UTC)


class Author(kinds.MapAttribute):
    name = kinds.UnicodeAttribute()
    karma = kinds.NumberAttribute(default=0)


@pytest.fixture
def posts(endpoint):
    class ByViews(GlobalSecondaryIndex):
        class Meta:
            projection = AllProjection()
            read_capacity_units = write_capacity_units = 1

        topic = kinds.UnicodeAttribute(hash_key=True)
        views = kinds.NumberAttribute(range_key=True)

    class ByTime(LocalSecondaryIndex):
        class Meta:
            projection = KeysOnlyProjection()

        forum = kinds.UnicodeAttribute(hash_key=True)
        at = kinds.UTCDateTimeAttribute(range_key=True)

    class Post(Model):
        class Meta:
            table_name, host = new_name(), endpoint
            read_capacity_units = write_capacity_units = 1
            tags = {"team": "forum"}

        forum = kinds.UnicodeAttribute(hash_key=True)
        number = kinds.NumberAttribute(range_key=True)
        topic = kinds.UnicodeAttribute(null=True)
        views = kinds.NumberAttribute(default=0)
        at = kinds.UTCDateTimeAttribute(default=START)
        labels = kinds.UnicodeSetAttribute(null=True)
        replies = kinds.ListAttribute(default=list)
        author = Author(null=True)
        picture = kinds.BinaryAttribute(null=True, legacy_encoding=False)
        ends = kinds.TTLAttribute(null=True)
        version = kinds.VersionAttribute()
        by_views, by_time = ByViews(), ByTime()

    assert not Post.exists()
    Post.create_table(wait=True)
    yield Post
    Post.delete_table()
    assert not Post.exists()


def test_a_model_is_saved_updated_and_locked_by_its_version(posts, client):
    post = posts("f", 1, labels={"a", "b"}, author=Author(name="Åse"), picture=b"\0\xff")
    post.ends = START + timedelta(days=36_500)
    post.save()
    stale = posts.get("f", 1)
    assert stale.serialize() == post.serialize() | {"labels": stale.serialize()["labels"]}
    post.update(
        [
            posts.views.add(2),
            posts.labels.delete({"a"}),
            posts.replies.set(posts.replies.append(["first"])),
            posts.author.karma.set(posts.author.karma + 0.5),
            posts.picture.remove(),
        ],
        condition=posts.labels.contains("a") & posts.author.name.startswith("Å"),
    )
    assert (post.views, post.labels, post.replies) == (2, {"b"}, ["first"])
    assert (post.author.karma, post.picture, post.version) == (0.5, None, 2)
    with pytest.raises(PutError) as caught:
        stale.save()
    assert caught.value.cause_response_code == "ConditionalCheckFailedException"
    post.delete()
    with pytest.raises(posts.DoesNotExist):
        stale.refresh()
    expiry = Table(client, posts.Meta.table_name).describe_time_to_live()
    assert expiry["TimeToLiveDescription"]["AttributeName"] == "ends"


def test_batches_queries_indexes_and_counts(posts):
    with posts.batch_write() as batch:
        for n in range(120):
            topic = "cats" if n % 2 else None
            batch.save(posts("f", n, topic=topic, views=n % 5, at=START - timedelta(hours=n)))

    def numbers(found):
        return [post.number for post in found]

    assert sorted(numbers(posts.batch_get([("f", n) for n in range(130)]))) == list(range(120))
    assert numbers(posts.query("f", posts.number.between(9, 11), page_size=2)) == [9, 10, 11]
    assert numbers(posts.by_time.query("f", limit=3)) == [119, 118, 117]
    # PynamoDB builds this start key itself, from the last item that it gave out.
    first = posts.by_views.query("cats", posts.views >= 4, limit=5, page_size=4)
    seen = numbers(first)
    rest = posts.by_views.query(
        "cats", posts.views >= 4, last_evaluated_key=first.last_evaluated_key
    )
    assert seen + numbers(rest) == list(range(9, 120, 10))
    assert numbers(posts.scan(posts.number < 3, rate_limit=10_000, page_size=50)) == [0, 1, 2]
    assert (posts.count(), posts.by_views.count("cats")) == (120, 60)
    assert posts.count("f", filter_condition=posts.views == 0) == 24


def test_a_transaction_commits_or_tells_why_not(posts, endpoint):
    connection, source = Connection(host=endpoint), posts("f", 1, views=5)
    source.save()

    def move(views):
        with TransactWrite(connection=connection) as transaction:
            transaction.save(posts("g", views, views=views))
            transaction.update(
                source, [posts.views.add(-views)], posts.views >= views, return_values="ALL_OLD"
            )

    move(3)
    with pytest.raises(TransactWriteError) as caught:
        move(4)
    saved, updated = caught.value.cancellation_reasons
    assert (saved, updated.code) == (None, "ConditionalCheckFailed")
    assert updated.raw_item["views"] == {"N": "2"}
    with TransactGet(connection=connection) as transaction:
        left, moved, absent = (transaction.get(posts, *k) for k in [("f", 1), ("g", 3), ("g", 4)])
    assert (left.get().views, moved.get().views) == (2, 3)
    with pytest.raises(posts.DoesNotExist):
        absent.get()
