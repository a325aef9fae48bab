"""The other ends of the links, on loopback. They use none of the product's protocol code."""

import json
import socket
import socketserver
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import hl7
from hl7.client import MLLPClient

ENQ, ACK, NAK, EOT = b"\x05", b"\x06", b"\x15", b"\x04"


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def dial(port):
    return socket.create_connection(("127.0.0.1", port), timeout=30)


def send_hl7(port, *messages):
    """The MSA segment of each reply."""
    with MLLPClient("127.0.0.1", port) as client:
        client.socket.settimeout(30)
        replies = [client.send_message(message).strip(b"\x0b\x1c\r").decode("latin-1") for message in messages]
    return [str(hl7.parse(reply).segment("MSA")) for reply in replies]


def frame(number, text, last=True):
    body = str(number % 8).encode() + text + (b"\x03" if last else b"\x17")
    return b"\x02" + body + format(sum(body) & 255, "02X").encode() + b"\r\n"


def say(connection, data):
    connection.sendall(data)
    return connection.recv(1)


def send_astm(port, message):
    records = [line + b"\r" for line in message.splitlines() if line[1:2] == b"|"]
    with dial(port) as connection:
        replies = [say(connection, data) for data in (ENQ, *(frame(n, text) for n, text in enumerate(records, 1)))]
        connection.sendall(EOT)
    return set(replies)


def oru(specimen, patient="P1", *, at="20270102080000", born="19800101", sex="M", number="1", status="F", **values):
    values = values if status != "F" else {"WBC": 7, "HGB": 14.5, "PLT": 250} | values
    units = {"HGB": "g/dL", "MCV": "fL"}
    results = [
        f"OBX|{n}|IS|{name}^{name}||T|||A|||{status}"
        if value is True
        else f"OBX|{n}|NM|{name}^{name}||{value}|{units.get(name, '10*9/L')}|||||{status}"
        for n, (name, value) in enumerate(values.items(), 1)
    ]
    head = [f"MSH|^~\\&|XN|LAB|||{at}||ORU^R01|{number}|P|2.5.1", f"PID|1||{patient}||||{born}|{sex}"]
    return "\r".join([*head, f"OBR|1||{specimen}|CBC|||{at}", *results]).encode()


def orm(specimen, patient="P1", *, name="Doe^Jane", born="19800101", sex="M", ward="ICU", priority="S", control="NW"):
    return "\r".join(
        [
            f"MSH|^~\\&|LIS|LAB|||20270102070000||ORM^O01|{control}{specimen}|P|2.3.1",
            f"PID|1||{patient}||{name}||{born}|{sex}",
            f"PV1|1|I|{ward}^4^2",
            f"ORC|{control}|O-{specimen}|{specimen}||||^^^^^{priority}|||||7^Grey^Ada",
            f"OBR|1|O-{specimen}|{specimen}|CBC",
        ]
    ).encode()


@contextmanager
def _serving(server):
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


class _Reusable(socketserver.TCPServer):
    allow_reuse_address = True


def mllp_lis(port=0):
    """Its `replies` are used up in turn, and then it accepts. In one, {id} is the control id; None hangs up."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            data = b""
            while not data.endswith(b"\x1c\r") and (chunk := self.request.recv(1 << 16)):
                data += chunk
            server.received.append(message := hl7.parse(data.strip(b"\x0b\x1c\r").decode()))
            if (reply := server.replies.pop(0) if server.replies else "MSA|AA|{id}") is not None:
                text = "MSH|^~\\&|LIS||||20270102||ACK|9|P|2.5.1\r" + reply.format(id=message["MSH.10"])
                self.request.sendall(b"\x0b" + text.encode() + b"\r\x1c\r")

    server = _Reusable(("127.0.0.1", port), Handler)
    server.received, server.replies, server.url = [], [], f"mllp://127.0.0.1:{server.server_address[1]}"
    return _serving(server)


def fhir_lis():
    """Its `replies` are a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            server.headers = self.headers
            done = {"resourceType": "Bundle", "entry": [{"response": {"status": "201 Created"}}]}
            status, body = server.replies.pop(0) if server.replies else (200, done)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.received, server.replies, server.url = [], [], f"http://127.0.0.1:{server.server_port}/fhir"
    return _serving(server)
