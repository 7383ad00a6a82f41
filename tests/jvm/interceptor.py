"""A proxy that lets a test act at a chosen request, whatever requests come before it."""

from contextlib import closing

from harness import Api
from unreliable_proxy import Exchange, Proxy


class InterceptedExchange(Exchange):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        function = self.headers.get("X-v3io-function")
        # Rows come as column blocks. A WriteRows in JSON only has its options checked.
        if function == "WriteRows" and "columns" not in self.headers.get("Content-Type", ""):
            function = None
        queue = self.server.queues.get(function)
        fault = queue.pop(0) if queue else None
        self.close_connection = fault is not None
        (fault or Exchange.relay)(self)

    do_GET = do_PUT = do_DELETE = do_POST

    def forward(self):
        with closing(Api(self.server.upstream, access_key=None)) as api:
            return api.request(self.command, self.path, self.body, dict(self.headers))


class Interceptor(Proxy):
    def __init__(self, upstream):
        super().__init__(upstream)
        self.RequestHandlerClass = InterceptedExchange
        self.queues = {}

    def on(self, function, *faults):
        """Says what becomes of that function's next requests. None passes one on."""
        self.queues[function] = list(faults)

    def is_spent(self):
        return not any(self.queues.values())


def preceded_by(action):
    """A fault that runs the action, and then passes the request on."""

    def fault(exchange):
        action()
        exchange.relay()

    return fault


def disk_error(exchange):
    exchange.answer(500, b'{"ErrorCode":-5,"ErrorMessage":"Input/output error"}')


def replace_table(api, table, schema, rows):
    container, name = table.strip("/").split("/", 1)
    staged = f"/{container}/{api.ok('StageTable', table)['Path']}/"
    api.ok("WriteRows", staged, Schema=schema, Rows=rows)
    api.ok("Rename", staged, To=name, Replace=True)
