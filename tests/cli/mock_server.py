"""A debuginfod on loopback that misbehaves as told. It prints its URL, and logs each path asked.

Usage: mock_server.py BEHAVIOUR BUILD-ID FILE LOG
"""
import http.server
import sys
import time
from pathlib import Path

behaviour, build_id, served, log = sys.argv[1:]
body = Path(served).read_bytes()
requests_for_it = 0


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        global requests_for_it

        with open(log, "a") as file:
            print(self.path, file=file)

        if behaviour == "silent":
            time.sleep(600)
        if build_id not in self.path or behaviour == "missing":
            return self.send_error(404)

        requests_for_it += 1
        first = requests_for_it == 1

        if behaviour == "failing" or (behaviour == "busy-once" and first):
            return self.send_error(503)
        if behaviour == "unpacking":
            time.sleep(2.5)

        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()

        if behaviour == "cut-once" and first:
            self.wfile.write(body[: len(body) // 2])
        elif behaviour == "slow":
            step = len(body) // 10 + 1
            for start in range(0, len(body), step):
                self.wfile.write(body[start : start + step])
                time.sleep(0.25)
        else:
            self.wfile.write(body)

    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
