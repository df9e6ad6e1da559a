"""The real sidecar process, as a host sees it. This client shares no code with the server, and hides nothing."""

import itertools
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading

SERVE = (sys.executable, "-m", "strata_sidecar", "serve")
PATIENCE = 120
"""Seconds after which a silent sidecar fails the test rather than hanging it."""


class RpcError(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


def framed(message):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class Sidecar:
    def __init__(self, home, command=SERVE, initialize=True, env=None):
        self.home = home
        self.notifications = []
        """Each notification that arrived before a reply that has been read, as a whole message."""
        self._ids = itertools.count(1)
        self._inbox = queue.SimpleQueue()
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env={**os.environ, "STRATA_HOME": str(home), **(env or {})},
        )
        threading.Thread(target=self._listen, daemon=True).start()
        if initialize:
            self.initialized = self.call("initialize", processId=os.getpid(), rootUri=None, capabilities={})
            self.notify("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.close()
        finally:
            self.kill()
            sys.stderr.write(self.log)  # pytest shows it beside a failure.

    def call(self, method, /, **params):
        """The result, or raises RpcError."""
        request_id = self.request(method, **params)
        message = self.reply()
        assert message["id"] == request_id, message
        if "error" in message:
            raise RpcError(message["error"]["code"], message["error"]["message"])
        return message["result"]

    def request(self, method, /, **params):
        """Sends without waiting, and returns the id."""
        request_id = next(self._ids)
        self.write({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        return request_id

    def notify(self, method, /, **params):
        self.write({"jsonrpc": "2.0", "method": method, "params": params})

    def write(self, message):
        """Frames a value, or bytes as they are."""
        self.write_raw(framed(message))

    def write_raw(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def receive(self):
        """The next message of any kind."""
        message = self._inbox.get(timeout=PATIENCE)
        if isinstance(message, Exception):
            self._inbox.put(message)
            raise message
        return message

    def reply(self):
        """The next reply, as a whole message."""
        while "method" in (message := self.receive()):
            self.notifications.append(message)
        return message

    def notified(self, method):
        """The params of each such notification so far."""
        return [message["params"] for message in self.notifications if message["method"] == method]

    @property
    def log(self):
        self._stderr.seek(0)
        return self._stderr.read().decode(errors="replace")

    def close(self):
        """Closes stdin, and returns the exit status."""
        self.process.stdin.raw.close()
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _listen(self):
        with self.process.stdout as output:
            while header := output.readline():
                if not header.startswith(b"Content-Length: ") or output.readline() != b"\r\n":
                    self._inbox.put(AssertionError(f"not a frame: {header!r}"))
                    return
                length = int(header.split()[1])
                if len(body := output.read(length)) == length:
                    self._inbox.put(json.loads(body))
        self._inbox.put(EOFError(f"the sidecar closed its output\n{self.log}"))


class Host:
    """One conversation. Options are named as on the wire, and `contextWindow` is 200,000 unless given."""

    def __init__(self, sidecar, session_id, dialect="openai-chat", **open_options):
        self.sidecar, self.session_id = sidecar, session_id
        self.edits, self.pressure, self.result = [], None, None
        self.head = self.revision = self._last = None
        self._sent = []
        self.opened = self.call("strata/open", dialect=dialect, **{"contextWindow": 200_000, **open_options})

    def call(self, method, /, **params):
        return self.sidecar.call(method, sessionId=self.session_id, **params)

    def tool(self, name, /, **arguments):
        """The tool's result, whether or not it `isError`."""
        return self.call(name, arguments=arguments)

    def view(self, history, **sync_options):
        """Syncs from the first message that differs from those last sent, and lays the edits over the history."""
        pairs = zip(self._sent, history, strict=False)
        base = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
        new = history[base:]
        self._last = {"base": base, "head": self.head, "messages": new, "revision": self.revision, **sync_options}
        self.result = self.repeat()
        self._sent[base:] = json.loads(json.dumps(new))
        self.head, self.revision, self.pressure = (self.result[key] for key in ("head", "revision", "pressure"))
        if self.result.get("edits") is not None:
            self.edits = self.result["edits"]
        view, at = [], 0
        for edit in self.edits:
            assert at <= edit["start"] <= edit["end"] <= len(history), "edits overlap, or are out of order or range"
            view += history[at : edit["start"]] + edit["messages"]
            at = edit["end"]
        return view + history[at:]

    def repeat(self):
        """Sends the last sync again, as after a lost reply."""
        return self.call("strata/sync", **self._last)

    @property
    def landed(self):
        """This session's `strata/fold-landed` notifications so far."""
        return [fold for fold in self.sidecar.notified("strata/fold-landed") if fold["sessionId"] == self.session_id]
