"""Reads the manual's examples, and runs them in a real shell."""

import os
import re
import shlex
import subprocess

from harness import BUILD, ROOT

DEFAULT_ADDRESS = re.compile(r"(127\.0\.0\.1|localhost):8081")
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    """The fenced blocks of a page such as docs/reference/api.md."""
    return [text for kind, text in FENCED.findall((ROOT / page).read_text()) if kind == language]


def is_whole(command):
    try:
        shlex.split(command, comments=True)
    except ValueError:  # A quote is still open.
        return False
    return not command.endswith("\\\n")


def steps(page):
    """Each command of a page's `console` blocks, with the output shown below it."""
    found = []
    for line in "".join(blocks(page, "console")).splitlines(keepends=True):
        if found and not is_whole(found[-1][0]):
            found[-1][0] += line
        elif line.startswith("$ "):
            found.append([line[2:], ""])
        else:
            found[-1][1] += line
    return found


def pattern(shown):
    """In shown output, … stands for any text, and an indented line may continue the one above."""
    pieces = re.split(r"(…|\n +)", shown.rstrip("\n"))
    return "".join(
        ".*?" if piece == "…" else f"(?:{piece})?" if piece.startswith("\n ") else re.escape(piece)
        for piece in pieces
    )


def follow(session, url, folder, programs=BUILD):
    """Types the steps into one shell, with the server at `url` in place of the default one.

    Each must print what is shown, and succeed unless that is one of the command's complaints.
    """
    assert session
    address = url.removeprefix("http://")
    script = "exec 2>&1\n" + "".join(f"{command}printf '\\0%s\\0' $?\n" for command, _ in session)
    environment = {name: it for name, it in os.environ.items() if not name.startswith("AWS_")}
    environment |= {"V3IO_API": url, "PATH": f"{programs}:{os.environ['PATH']}"}
    environment |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull}
    environment.pop("V3IO_ACCESS_KEY", None)
    shell = ["bash", "-o", "pipefail", "-c", DEFAULT_ADDRESS.sub(address, script)]
    printed = subprocess.check_output(
        shell, cwd=folder, env=environment, stdin=subprocess.DEVNULL, text=True, timeout=900
    ).split("\0")
    wrong = [
        f"$ {command}{output.rstrip()}\n(status {status}), but the manual shows\n{shown}"
        for (command, shown), output, status in zip(
            session, printed[:-1:2], printed[1::2], strict=True
        )
        if (status != "0") != shown.startswith("sheaf: ")
        or not re.fullmatch(
            pattern(DEFAULT_ADDRESS.sub(address, shown)), output.rstrip("\n"), re.DOTALL
        )
    ]
    assert not wrong, "\n".join(wrong)
