"""A debuginfod on loopback that misbehaves as told. It prints its URL, and logs each path asked.

Usage: mock_server.py BEHAVIOUR BUILD-ID FILE LOG

A BEHAVIOUR that is a number is the status of every answer. PAUSE, in the environment, is how many
seconds a pause lasts.
"""
import http.server
import os
import ssl
import sys
import threading
import time
from pathlib import Path

# How the ID starts that a slow server is asked for, to see whether it is alive.
PROBE = "/e1fb0c5e"

behaviour, build_id, served, log = sys.argv[1:]
body = Path(served).read_bytes()
pause = float(os.environ.get("PAUSE", "2"))
requests_for_it = 0
at_once = 0
lock = threading.Lock()
crowd = threading.Event()


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def wait_in_company(self):
        """Returns how many requests were waiting, this one included, and logs that."""
        global at_once

        with lock, open(f"{log}.at-once", "a") as file:
            at_once += 1
            count = at_once
            print(count, file=file)

        if count == 16:
            crowd.set()
        if behaviour == "gathering":
            crowd.wait(5)
            crowd.set()
        time.sleep(0.02)

        with lock:
            at_once -= 1
        return count

    def do_GET(self):
        global requests_for_it

        with open(log, "a") as file:
            print(self.path, file=file)

        if behaviour.isdigit():
            return self.answer(int(behaviour))
        if behaviour == "looping":
            return self.answer(302, Location=self.path)
        if behaviour == "redirecting" and not self.path.startswith("/moved"):
            return self.answer(302, Location=f"/moved{self.path}")
        if behaviour == "silent":
            time.sleep(600)
        if behaviour == "gathering" and PROBE not in self.path:
            self.wait_in_company()
        if behaviour == "limiting" and self.wait_in_company() > 4:
            return self.answer(429)
        if build_id not in self.path:
            return self.answer(403 if behaviour == "bucket" else 404)

        requests_for_it += 1
        first = requests_for_it == 1

        if behaviour == "failing" or (behaviour == "busy-once" and first):
            return self.answer(503)
        if behaviour == "unpacking":
            time.sleep(2.5)

        self.answer(200, **{"Content-Length": str(len(body))})

        if behaviour == "cut-once" and first:
            self.wfile.write(body[: len(body) // 2])
        elif behaviour.startswith("pausing"):
            before = 0 if behaviour == "pausing-after-headers" else len(body) // 2
            self.wfile.write(body[:before])
            time.sleep(pause)
            self.wfile.write(body[before:])
        elif behaviour == "slow":
            step = len(body) // 10 + 1
            for start in range(0, len(body), step):
                self.wfile.write(body[start : start + step])
                time.sleep(0.25)
        else:
            self.wfile.write(body)

    def log_message(self, *_):
        pass


# A pausing server serves one request at a time.
kind = http.server.HTTPServer if behaviour.startswith("pausing") else http.server.ThreadingHTTPServer
kind.request_queue_size = 64
server = kind(("127.0.0.1", 0), Handler)
scheme = "http"

if behaviour == "self-signed":
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate.pem", "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    scheme = "https"

print(f"{scheme}://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
