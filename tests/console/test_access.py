"""Keys, other sites, and stored text that must never run."""

import re

import pytest
from console_harness import KEY
from harness import Api
from playwright.sync_api import expect
from wire import NOT_AUTHENTICATED, error_of, put, write

MARKUP = "<img src=x onerror=alert(1)>'\"&amp;"


def test_the_files_need_no_key_and_come_with_a_strict_policy(server):
    stranger = Api(server.url, None)
    page = stranger.request("GET", "/_/")
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'") and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert stranger.request("GET", "/_").headers["Location"] == "/_/"
    for target in ["/_/missing.js", "/_/api.js", "/_/../bigdata", "/_/metrics"]:
        assert error_of(stranger.request("GET", target)) == NOT_AUTHENTICATED


def test_another_site_may_link_to_an_open_servers_console_and_no_more(start_server):
    api, from_a_link = Api(start_server().url, None), {"Sec-Fetch-Site": "cross-site"}
    assert api.request("GET", "/_/", None, from_a_link).status == 200
    for target in ["/", "/_/metrics"]:
        assert error_of(api.request("GET", target, None, from_a_link)) == NOT_AUTHENTICATED


def test_a_key_opens_a_deep_link_and_stays_in_its_tab(new_console, server, api, table):
    put(api, table + "a", n=1)
    key = api.ok("CreateKey", "/", Name="reader", Role="read-only", Containers=["bigdata"])["Key"]
    console = new_console(server)
    page = console.page
    console.open(table, item="a")
    console.sign_in("wrong é")
    expect(console.alert).to_contain_text("The server refused that key.")
    console.sign_in(key)
    expect(console.field("Value of n")).to_have_value("1")
    expect(console.field("Value of n")).not_to_be_editable()
    assert console.drawer.get_by_role("button").all_text_contents() == ["Close"]

    page.reload()
    console.press("Close")
    assert page.locator("#tree > ul > li > a").all_text_contents() == ["bigdata"]
    expect(page.get_by_role("banner")).to_contain_text("reader · read-only")
    for tab in ["Indexes", "Changes", "Items"]:
        console.follow(tab)
        assert not re.search("New |Drop|Turn on", page.get_by_role("main").text_content())
    assert page.get_by_role("link", name="Keys").count() == 0
    assert key not in page.url
    assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]
    console.button("Forget key").click()
    expect(console.field("Access key")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_key_for_an_empty_container_does_not_call_the_store_empty(new_console, server, api):
    key = api.ok("CreateKey", "/", Name="guest", Role="read-only", Containers=["projects"])["Key"]
    console = new_console(server)
    console.open("/")
    console.sign_in(key)
    expect(console.page.locator("h1")).to_have_text("This key's containers are empty")
    assert console.button("Load the sample").count() == 0


def test_names_and_values_stay_text_in_every_view(console, api):
    directory = f"/bigdata/{MARKUP}/"
    put(api, directory + MARKUP, **{MARKUP: MARKUP})
    write(api, directory + MARKUP, b"<script>alert(1)</script>")
    images = console.page.locator("img:not(header img), body script")
    for view, label in [("items", "Items"), ("files", "Entries"), ("layout", "Largest row groups")]:
        console.open(directory, view=view)
        assert console.names(label) == [MARKUP]
        assert console.page.get_by_role("heading", level=1).text_content() == f"bigdata/{MARKUP}"
        assert images.count() == 0
    console.follow(MARKUP)  # The group's link quotes its key in a filter.
    assert console.rows() == [[MARKUP, MARKUP]]
    console.follow(MARKUP)
    expect(console.field(f"Value of {MARKUP}")).to_have_value(MARKUP)
    expect(console.field("Body")).to_contain_text("<script>alert(1)</script>")
    assert images.count() == 0

    # A name with "=" is a partition's, which has no feed or indexes of its own.
    directory = directory.replace("=", " ")
    api.ok("SetTable", directory, Changes="both")
    put(api, directory + MARKUP, **{MARKUP: MARKUP + "2"})
    api.ok("CreateIndex", directory, Name="i", Key=[MARKUP])
    for parameters, place in [
        ({"view": "changes"}, ".sides"),
        ({"view": "indexes"}, ".grid"),
        ({"view": "summary", "group": MARKUP}, ".bars"),
        ({"filter": f"`{MARKUP}` == 1"}, ".mistake"),
        ({"form": "new-item"}, "dialog"),
    ]:
        console.open(directory, **parameters)
        expect(console.page.locator(place)).to_contain_text(MARKUP)
        assert images.count() == 0


def test_a_stored_file_never_runs_on_the_consoles_origin(new_console, start_server):
    server = start_server()
    api = Api(server.url, KEY)
    script = b"<script>window.ran = true</script>"
    write(api, "/bigdata/a.html", script)
    write(api, "/bigdata/a.svg", b'<svg xmlns="http://www.w3.org/2000/svg">%s</svg>' % script)
    write(api, "/bigdata/a.js", b"window.ran = true")
    console = new_console(server)
    page = console.page
    console.open("/")
    for name in ["a.html", "a.svg"]:
        headers = api.request("GET", f"/bigdata/{name}").headers
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Content-Security-Policy"] == "sandbox"
        with pytest.raises(Exception, match="Download is starting"):
            page.goto(f"{server.url}/bigdata/{name}")
    assert page.evaluate("import('/bigdata/a.js').then(() => 'ran', () => 'refused')") == "refused"
    assert page.evaluate("window.ran") is None
    assert "MIME type" in console.faults.pop()


def test_a_key_for_a_table_that_is_yet_to_be_made_can_create_it(new_console, server, api):
    key = api.ok("CreateKey", "/", Name="planner", Role="read-write", Tables=["projects/planned"])
    console = new_console(server)
    console.open("/")
    console.sign_in(key["Key"])
    expect(console.page.get_by_role("main")).not_to_contain_text("sample")
    console.follow("New table")
    expect(console.drawer).to_contain_text("This key is for projects/planned.")
    console.field("Name").fill("planned")
    console.field("Name of the key").fill("id")
    console.save("Create")
    assert api.call("DescribeTable", "/projects/planned/").status == 200
