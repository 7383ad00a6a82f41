"""A proxy in front of a test's mongos that holds back or spoils chosen commands."""

import contextlib
import socket
import socketserver
import threading
import time

from tests.cluster.local_cluster import HOST

# A command's name is the first member of its document, after an OP_MSG's header and flags.
NAME_AT = 26
BEAT, COMMIT = b"findAndModify", b"commitTransaction"


def read_message(stream):
    size = stream.read(4)
    return size + stream.read(int.from_bytes(size, "little") - 4) if len(size) == 4 else b""


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError), socket.create_connection(self.server.router) as router:
            replies = router.makefile("rb")
            while message := read_message(self.rfile):
                name = message[NAME_AT : message.find(b"\0", NAME_AT)]
                if any(part in message for part in self.server.refuses):
                    message = message.replace(name, name.upper(), 1)
                    self.server.refused += 1
                time.sleep(self.server.delays.get(name, 0))
                with self.server.turn_of(name, message):
                    router.sendall(message)
                    reply = read_message(replies)
                self.wfile.write(reply)
                # A monitor gets further replies without asking for them.
                while reply and reply[16] & 2:
                    self.wfile.write(reply := read_message(replies))


class WireProxy(socketserver.ThreadingTCPServer):
    """A command that it holds reaches MongoDB in the end, even if its sender has given up."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, router):
        super().__init__((HOST, 0), Connection)
        self.router = (HOST, router.port)
        self.address = f"{HOST}:{self.server_address[1]}"
        self.refuses = set()  # A command that holds one of these gets a name that MongoDB lacks.
        self.refused = 0
        self.delays = {}  # In seconds, by the name of a command.
        self._writers = set()
        self.held = []  # The names of those that are held back, or not yet answered.
        self._changed = threading.Condition()
        self.release()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def is_commit_of_a_write(self, name, message):
        """For `hold`, from before the transaction's first write."""
        transaction = message.partition(b"lsid")[2][:30], message.partition(b"txnNumber")[2][:9]
        if name in (b"insert", b"update", b"delete"):
            self._writers.add(transaction)
        return name == COMMIT and transaction in self._writers

    def hold(self, which):
        """Holds back each command while `which(name, message)` is true, and lets all others go."""
        with self._changed:
            self._holds = which
            self._changed.notify_all()

    def release(self):
        self.hold(lambda name, message: False)

    @contextlib.contextmanager
    def turn_of(self, name, message):
        with contextlib.ExitStack() as stack:
            with self._changed:
                if self._holds(name, message):
                    self.held.append(name)
                    stack.callback(self.held.remove, name)
                    self._changed.wait_for(lambda: not self._holds(name, message))
            yield

    def __exit__(self, *_):
        self.release()
        self.shutdown()
        self.server_close()
