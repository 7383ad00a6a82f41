"""Every screen in turn, at 1,024 pixels: over TLS, and on a cluster."""

import pytest
import streams
from certificates import make_certificate
from console_harness import KEY, run_code
from harness import Api, Server
from playwright.sync_api import expect


@pytest.fixture(params=["tls", "cluster"])
def deployment(request, tmp_path):
    """A server, a connection to it, and what a client needs in its environment."""
    if request.param == "tls":
        certificate = make_certificate(tmp_path)
        server = Server(tmp_path / "data", "--access-key", KEY, *certificate.flags)
        trust, environment = certificate.trust(), {"SHEAF_CA_FILE": str(certificate.file)}
    else:
        engine = request.getfixturevalue("databases").take()
        server = Server(tmp_path / "data", "--access-key", KEY, engine=engine)
        trust, environment = None, {}
    server.start()
    yield server, Api(server.url, KEY, trust), environment
    server.kill()


def test_every_screen_works(new_console, deployment):
    server, api, environment = deployment
    console = new_console(server)
    main = console.page.get_by_role("main")

    def sees(place, text):
        expect(place).to_contain_text(text)
        assert console.fits()

    console.open("/")
    console.sign_in(KEY)
    console.follow("New table")
    console.field("Name").fill("orders")
    console.field("Name of the key").fill("id")
    console.save("Create")
    console.follow("Changes")
    console.press("Turn on the feed")
    sees(main, "Live")
    console.follow("New item")
    console.field("Value of id").fill("first")
    console.add_attribute("total", "19.99", "decimal")
    console.save("Create")
    console.follow("first")
    console.field("Value of total").fill("20.01")
    console.save()
    sees(console.field("Change of first").first, "total19.9920.01")

    console.follow("Indexes")
    console.follow("New index")
    console.field("key column 1").fill("total")
    console.save("Create")
    sees(console.field("Indexes"), "ready")
    console.follow("Items")
    console.run("total == 20.01")
    sees(console.field("Plan"), "index by_total")
    assert console.download("Download CSV").read_text() == 'id,total\n"first",20.01\n'
    console.press("Copy as code")
    for language in ["sheafdb", "boto3", "sheaf"]:
        (row,) = run_code(language, console.code(language), **environment)
        assert "first" in row and console.fits()
    console.press("Close")
    console.follow("Summary")
    console.field("Group by").select_option("total")
    sees(console.field("Groups"), "20.011")

    console.press("Drop table")
    console.follow("Bring back bigdata/orders")
    console.save("Bring back")
    sees(console.field("Items"), "20.01")

    streams.create(api, "/bigdata/clicks")
    console.open("/bigdata/clicks")
    streams.append(api, "/bigdata/clicks", b"/home")
    sees(console.field("Records"), "/home")
    console.open("/", view="keys", form="new-key")
    console.field("Name").fill("tour")
    console.press("Create")
    sees(console.field("Access key"), "sheaf_")
    console.save("Done")
    console.press("Revoke tour")
    sees(main, "No keys yet")
    console.open("/", view="activity")
    sees(main, "CreateIndex")
