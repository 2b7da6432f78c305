"""A small stock service. It is broken: `stock.py` has moved into `inventory/`, and this import was left behind."""

import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

from stock import in_stock


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps({"status": "ok"} if self.path == "/health" else in_stock()).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
    print(f"listening on {server.server_port}")
    server.serve_forever()
