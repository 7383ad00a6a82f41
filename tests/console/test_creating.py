"""Creating tables and items, and bringing back a dropped table."""

from playwright.sync_api import expect
from wire import get, names_of, put


def test_a_table_and_its_first_item_are_made_from_the_keyboard(console, typed_api):
    keyboard = console.page.keyboard
    console.open("/", form="new-table")
    expect(console.field("Name")).to_be_focused()
    console.type("shop/orders\temail\t\tn\tl\t\ntotal\tde\t\t\ntags\tj\t\t\t\nday\tda")
    keyboard.press("Control+Enter")
    expect(console.field("Definition")).to_contain_text(
        "key email (string)sorting key n (long)partitioned by day (date)"
    )
    console.follow("New item")
    expect(console.field("Value of email")).to_be_focused()
    console.type('a/b.c\t10\t2024-05-06\t\t19.99\tse\t["x", "y"]')
    keyboard.press("Control+Enter")
    expect(console.notices).to_have_text("Created a/b.c")
    assert typed_api.scan("/bigdata/shop/orders/", "Query", TableRows=True) == [
        {
            "__name": {"S": "day=2024-05-06/a%2Fb.c.10"},
            "email": {"S": "a/b.c"},
            "n": {"N": "10"},
            "day": {"S": "2024-05-06"},
            "total": {"DEC": "19.99"},
            "tags": {"SS": ["x", "y"]},
        }
    ]


def test_a_refused_table_keeps_its_form(console, api, table):
    put(api, table + "a", n=1)
    console.open("/bigdata", form="new-table")
    console.field("Name").fill(table.split("/")[2])
    console.field("Name of the key").fill("id")
    console.press("Create")
    expect(console.alert).to_contain_text("Could not create")
    console.field("Name").fill("refused_at_first")
    console.save("Create")
    assert api.ok("DescribeTable", "/bigdata/refused_at_first/")["Key"]["name"] == "id"


def test_a_new_item_replaces_none_and_leaves_out_blank_columns(console, api, table):
    put(api, table + "a", n=1, city="Oslo")
    console.open(table, form="new-item")
    console.field("Name").fill("a")
    console.field("Value of n").fill("2")
    console.press("Create")
    expect(console.alert).to_contain_text("An item with that name exists")
    console.field("Name").fill("b")
    console.save("Create")
    assert [get(api, table + name) for name in "ab"] == [{"n": 1, "city": "Oslo"}, {"n": 2}]


def test_a_new_item_follows_a_named_tables_keys_and_partitions(console, api, table):
    columns = {"car": "string", "trip": "long", "month": "long"}
    fields = [{"name": name, "type": kind} for name, kind in columns.items()]
    schema = {"fields": fields, "key": "car", "sortingKey": "trip"}
    api.ok("WriteRows", table, Schema=schema, PartitionBy=["month"], Rows=[["a", 1, 1]])
    console.open(table, form="new-item")
    console.press("Create")
    expect(console.alert.first).to_contain_text("since it places the item")
    for name, text in {"car": "b", "trip": "2", "month": "3"}.items():
        console.field(f"Value of {name}").fill(text)
    console.save("Create")
    console.open(table + "month=1", form="new-item")
    for name, text in {"car": "c", "trip": "5"}.items():
        console.field(f"Value of {name}").fill(text)
    console.save("Create")
    names = names_of(api.scan(table, "Query", TableRows=True))
    assert sorted(names) == ["month=1/a.1", "month=1/c.5", "month=3/b.2"]


def test_a_dropped_table_comes_back_under_its_name_or_another(console, api, table):
    name = table.strip("/")
    put(api, table + "first", n=1)
    console.open(table)
    console.press("Drop table")
    console.follow(f"Bring back {name}")
    console.save("Bring back")
    assert console.names() == ["first"]

    api.ok("DropTable", table)
    put(api, table + "second", n=1)
    console.open("/", view="dropped")
    console.follow(f"Bring back {name}")
    expect(console.field("Name")).to_have_value(name.split("/")[1] + "-restored")
    console.drawer.get_by_role("checkbox").check()
    console.save("Bring back")
    assert console.names() == ["first"]

    console.open("/", view="dropped")
    console.follow(f"Bring back {name}")
    console.save("Bring back")
    assert console.names() == ["second"] and get(api, f"/{name}-restored/second") == {"n": 1}
