"""An app for the portal's tests, which tells what it was asked and tries what no app may do."""

import base64
import hashlib
import json
import os
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer

BLOCK = 1 << 16


class Mirror(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def parse_request(self):
        """After /last it closes the connection as the next request comes, as an app's idle timer may."""
        if getattr(self, "path", "").endswith("/last"):
            self.close_connection = True
            return False
        return super().parse_request()

    def do_GET(self):
        if self.headers["Upgrade"]:
            self.greet_over_websocket()
        elif self.path.endswith(("/long", "/cut")):
            self.send_zeros(4096, whole=self.path.endswith("/long"))
        else:
            self.reply({"path": self.path, "headers": dict(self.headers), "environment": dict(os.environ)})

    def do_PUT(self):
        left, digest = int(self.headers["Content-Length"]), hashlib.sha256()
        while left and (block := self.rfile.read(min(left, BLOCK))):
            left -= len(block)
            digest.update(block)
        self.reply(digest.hexdigest())

    def reply(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        for cookie in "own=1", "muster-7818-login=x", "__Host-muster-login=x", "=muster-7818-login=x":
            self.send_header("Set-Cookie", cookie)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.send_header("Service-Worker-Allowed", "/")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def send_zeros(self, blocks, whole):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for _ in range(blocks if whole else 1):
            self.wfile.write(b"%x\r\n%s\r\n" % (BLOCK, bytes(BLOCK)))
        self.wfile.write(b"0\r\n\r\n" if whole else b"")
        self.close_connection = True

    def greet_over_websocket(self):
        proof = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").encode())
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(proof.digest()).decode())
        self.end_headers()
        while head := self.rfile.read(6):  # Of a short message.
            text = bytes(byte ^ head[2 + i % 4] for i, byte in enumerate(self.rfile.read(head[1] & 0x7F)))
            self.wfile.write(bytes([0x81, len(text) + 6]) + b"hello " + text)
        self.close_connection = True

    def log_message(self, *_):
        pass


ThreadingUnixStreamServer(os.environ["MUSTER_APP_SOCKET"], Mirror).serve_forever()
