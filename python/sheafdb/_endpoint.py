"""A client's settings: where the server is, and what every request says."""

from __future__ import annotations

import functools
import os
import ssl
import urllib.parse


class Endpoint:
    """The arguments are those of `Client`."""

    def __init__(
        self,
        endpoint: str | None,
        access_key: str | None,
        timeout: float,
        retry_for: float,
        ssl_context: ssl.SSLContext | None,
    ) -> None:
        if endpoint is None:
            endpoint = os.environ.get("V3IO_API") or "localhost:8081"
        if access_key is None:
            access_key = os.environ.get("V3IO_ACCESS_KEY")
        endpoint = endpoint.strip()
        if "://" not in endpoint:
            endpoint = f"http://{endpoint}"
        url = urllib.parse.urlsplit(endpoint)
        if not _is_endpoint(url):
            raise ValueError(f"the endpoint {endpoint!r} is not a URL like http://localhost:8081")
        self._is_tls = url.scheme == "https"
        self.address = url.netloc
        self.host = url.hostname or ""
        self.port = url.port or (443 if self._is_tls else 80)
        self.timeout = timeout
        self.retry_for = retry_for
        self._prefix = urllib.parse.quote(url.path.rstrip("/"), safe="/%:@!$&'()*+,;=")
        self._ssl_context = ssl_context
        self._ca_file = os.environ.get("SHEAF_CA_FILE") or None
        host = f"[{self.host}]" if ":" in self.host else self.host.encode("idna").decode()
        if url.port:
            host += f":{url.port}"
        self._headers = f"Host: {host}\r\nAccept-Encoding: identity\r\nX-Sheaf-Types: all\r\n"
        # A key that was read from a file ends in a line break.
        if access_key := (access_key or "").strip():
            if not access_key.isprintable():
                raise ValueError("the access key holds a control character; give the key alone")
            self._headers += f"X-v3io-session-key: {access_key}\r\n"

    def tls(self) -> ssl.SSLContext | None:
        """None for plain HTTP."""
        if not self._is_tls:
            return None
        return self._ssl_context or _verifying_context(self._ca_file)

    def head(self, function: str | None, path: str, size: int, content_type: str) -> bytes:
        """A request up to its body. With no function, it is a GET."""
        rest = f"{self._prefix}{urllib.parse.quote(path)} HTTP/1.1\r\n{self._headers}"
        if function is None:
            return f"GET {rest}\r\n".encode()
        return (
            f"POST {rest}X-v3io-function: {function}\r\n"
            f"Content-Type: {content_type}\r\nContent-Length: {size}\r\n\r\n"
        ).encode()

    def upload_head(self, function: str, path: str, query: dict[str, str]) -> bytes:
        """The same for a chunked body, which waits for the server's consent."""
        target = self._prefix + urllib.parse.quote(path)
        if query:
            target += "?" + urllib.parse.urlencode(query, quote_via=urllib.parse.quote)
        return (
            f"POST {target} HTTP/1.1\r\n{self._headers}X-v3io-function: {function}\r\n"
            "Content-Type: application/octet-stream\r\n"
            "Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n"
        ).encode()


@functools.cache
def _verifying_context(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ValueError(
            f"SHEAF_CA_FILE is {ca_file!r}, which is not a readable file of PEM certificates"
        ) from error


def _is_endpoint(url: urllib.parse.SplitResult) -> bool:
    if " " in url.netloc or not url.netloc.isprintable():
        return False
    try:
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
