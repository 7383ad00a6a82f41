import os
import sys

import pytest
from harness import BUILD
from manual import blocks, follow, steps

PAGE = "docs/guides/dataframes.md"


@pytest.mark.embedded
def test_the_guides_examples_run(start_server, tmp_path, monkeypatch):
    url, namespace = start_server().url, {}
    code = "\n".join(blocks(PAGE, "python"))
    assert code.count("Client(") == code.count('Client("http://localhost:8081")') == 1
    monkeypatch.chdir(tmp_path)
    exec(code.replace("http://localhost:8081", url), namespace)
    follow(steps(PAGE), url, tmp_path, programs=f"{BUILD}:{os.path.dirname(sys.executable)}")
