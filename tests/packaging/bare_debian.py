"""The wheels on a new Debian that has only Python. `./dev bare` runs this, and CI does not."""

import shlex
import subprocess

import pytest

AS_A_USER = r"""
set -eu
test "$(id -u)" != 0
test -z "$(find /usr -name 'librocksdb*' -o -name 'libgrpc*')"
cd "$HOME"
python3 -m venv venv
. venv/bin/activate
pip install --quiet --no-index /wheels/*.whl

sheaf serve --listen 127.0.0.1:0 >announcement &
trap "kill $!" EXIT
timeout 60 sh -c 'until grep -q serving announcement; do sleep 0.1; done'
export V3IO_API="$(grep -om1 'http://[0-9.:]*' announcement)"
sheaf put bigdata/people/ann '{"age": 31}'
sheaf query bigdata/people --filter 'age > 30' --columns age
python -c 'import sheafdb.testing
with sheafdb.testing.Server() as server: print(server.client().containers())'
trap - EXIT
kill $!
wait $!
sheaf check --data sheaf-data
. /etc/os-release
echo "done on $VERSION_CODENAME"
"""


@pytest.mark.parametrize("release", ["bookworm", "trixie"])
def test_a_user_installs_the_wheels_and_serves(release, wheels):
    as_nobody = 'chroot --userspec=65534:65534 "$1" env -i PATH=/usr/bin HOME=/tmp/home'
    hooks = [
        'mkdir "$1/wheels" && install -d -o 65534 "$1/tmp/home"',
        *(f"copy-in {shlex.quote(str(wheel))} /wheels" for wheel in wheels),
        f'chmod a+r "$1"/wheels/* && {as_nobody} sh -c {shlex.quote(AS_A_USER)}',
    ]
    command = ["mmdebstrap", "--variant=apt", "--include=python3-venv", "--format=null"]
    command += [*(f"--customize-hook={hook}" for hook in hooks), release, "/dev/null"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    for line in '{"age":31}', "['bigdata', 'projects', 'users']", " is whole", f"done on {release}":
        assert line in done.stdout
