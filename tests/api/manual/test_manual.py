"""The manual's examples print what it shows, and its links lead somewhere."""

import re
import shlex
import subprocess

import pytest
from cli_harness import Cli
from harness import ROOT, Server
from manual import FENCED, blocks, follow, steps

# What the manual says does not depend on the engine.
pytestmark = pytest.mark.embedded

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
INSTALLED = [*ROOT.glob("*.md"), ROOT / "docs", ROOT / "examples"]


@pytest.fixture
def checkout(tmp_path):
    """A folder that commands can write in, and that otherwise passes for the repository."""
    for name in ("build", "dev", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


def test_the_readme_from_its_first_command(checkout):
    run, test = (
        shlex.split(line, comments=True) for line in blocks("README.md", "sh")[0].splitlines()
    )
    assert test == ["./dev", "test"]  # That is what runs this.
    own_store = ["--listen", "127.0.0.1:0", "--data", checkout / "data"]
    with subprocess.Popen(
        [*run, *own_store], cwd=checkout, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline()).group()
            # The flights take a while, so test_flights.py runs that step, and goes on from there.
            follow([step for step in steps("README.md") if "flights" not in step[0]], url, checkout)
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.mark.parametrize(
    "page",
    [
        "reference/api",
        "reference/cli",
        "operations/backup",
        "guides/import",
        "guides/changes",
        "guides/streams",
        "guides/indexes",
        "operations/security",
        "guides/aggregates",
        "guides/undo",
    ],
)
def test_a_pages_examples_after_the_readmes_import(page, start_server, checkout):
    follow(steps("README.md")[:1] + steps(f"docs/{page}.md"), start_server().url, checkout)


def test_the_dynamodb_guide_on_a_new_store(start_server, checkout):
    follow(steps("docs/guides/dynamodb.md"), start_server().url, checkout)


def test_the_tutorial_on_a_new_store(start_server, checkout):
    follow(steps("docs/tutorial.md"), start_server().url, checkout)
    restored = Server(checkout / "restored").start()
    try:
        read = "sheaf get bigdata/shop -k ann@shop.example -s 0 -c credit --table\n"
        follow([(read, "credit  100")], restored.url, checkout)
    finally:
        restored.kill()


def test_the_mounts_examples(start_server, start_mount, tmp_path):
    url = start_server().url
    (tmp_path / "v3io").symlink_to(start_mount(Cli(url)).path)
    follow(steps("docs/guides/mount.md"), url, tmp_path)


def test_every_function_has_an_entry_and_an_example(api):
    refusal = api.call("Unknown", "/bigdata/").json["ErrorMessage"]
    functions = set(refusal.split("the functions are ")[1].split(", "))
    index = (ROOT / "docs/reference/api.md").read_text().split("\n## ")[1]
    assert functions == set(re.findall(r"\[`(\w+)`\]\(#", index))
    commands = "".join(command for command, _ in steps("docs/reference/api.md"))
    assert functions <= set(re.findall(r"\b(?:call|send) (\w+)", commands))


def test_every_command_and_flag_is_in_the_manual(sheaf):
    manual = "".join(page.read_text() for page in PAGES)

    def offers(*words):
        return [line.split("\t")[0] for line in sheaf("--complete", *words).decode().splitlines()]

    def missing(*command):
        for word in [*command[-1:], *offers(*command, "--")]:
            if not re.search(rf"[` ]{word}(?![\w-])", manual):
                yield (*command, word)
        for subcommand in offers(*command, ""):
            yield from missing(*command, subcommand)

    assert "--sorting-key" in offers("import", "--")
    assert list(missing()) == []


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken, reached = [], {ROOT / "README.md"}
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
            elif not any(target.is_relative_to(part) for part in INSTALLED):
                broken.append(f"{page.name}: {link} is not installed with the manual")
            elif page.name == "README.md":
                reached.add(target)
    assert broken == []
    assert set(PAGES) - reached == set(), "the README or the index lists every page"
