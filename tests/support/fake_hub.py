"""A Hugging Face Hub on loopback that serves one model."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler

MODEL_NAME = "owner/model"
_COMMIT = "a" * 40


class HubRequestHandler(BaseHTTPRequestHandler):
    """Serves `server.files`. While `server.failing`, it truncates the weights and refuses to resume."""

    def do_GET(self):
        files = self.server.files
        path = self.path.partition("?")[0]
        if "/tree/" in path:
            listing = [
                {"type": "file", "path": name, "size": len(content), "oid": compute_etag(content)}
                for name, content in files.items()
            ]
            return self.send_content(json.dumps(listing).encode())
        if path.startswith("/api/"):
            listing = [{"rfilename": name} for name in files]
            return self.send_content(
                json.dumps({"id": MODEL_NAME, "sha": _COMMIT, "siblings": listing}).encode()
            )
        content = files[path.split("/", 5)[5]]
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")[0])
        failing = self.server.failing and path.endswith(".safetensors") and self.command == "GET"
        if failing and start:
            return self.send_error(403)
        return self.send_content(content, start, len(content) // 2 if failing else len(content))

    def do_HEAD(self):
        self.do_GET()

    def send_content(self, content, start=0, end=None):
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(content) - start)
        self.send_header("ETag", compute_etag(content))
        self.send_header("X-Repo-Commit", _COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[start:end])

    def log_message(self, *_):
        pass


def compute_etag(content):
    return hashlib.sha1(content).hexdigest()
