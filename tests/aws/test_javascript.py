import os
import subprocess
from pathlib import Path

from harness import ROOT


def test_the_document_client():
    done = subprocess.run(
        ["node", "--test-reporter=tap", Path(__file__).with_name("document_client.cjs")],
        env=os.environ | {"NODE_PATH": str(ROOT / "build/node-aws/node_modules")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0 and "# pass 4\n" in done.stdout, done.stdout + done.stderr
