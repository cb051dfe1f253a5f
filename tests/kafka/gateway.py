"""A loopback proxy that gives the test broker what a real cluster has: TLS, SASL and refusals."""

import base64
import hashlib
import hmac
import os
import socket
import struct
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from kafka import errors
from kafka.protocol.admin import CreateTopicsRequest, CreateTopicsResponse
from kafka.protocol.metadata import ApiVersionsRequest, FindCoordinatorRequest, MetadataRequest
from kafka.protocol.sasl import (
    SaslAuthenticateRequest,
    SaslAuthenticateResponse,
    SaslHandshakeRequest,
    SaslHandshakeResponse,
)

from tests.broker import HOST

USERNAME, PASSWORD = "shop", "correct hörse battery"
SCRAM_ROUNDS = 4096


class Gateway(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, broker, *, tls=None, mechanism=None, creates_topics=True, advertised_port=None):
        super().__init__((HOST, 0), _Link)
        self.port = self.server_address[1]
        self.address = f"{HOST}:{self.port}"
        self.broker_port = int(broker.address.rpartition(":")[2])
        self.tls, self.mechanism, self.creates_topics = tls, mechanism, creates_topics
        self.advertised_port = advertised_port or self.port
        self.edits = {}  # for a class of responses, a function that changes each on its way to the client
        self.versions = set()  # the API key and version of every request
        self.topic_requests = []  # Metadata and CreateTopics, in order

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Link(BaseRequestHandler):
    def handle(self):
        gateway = self.server
        self._is_admitted, self._exchange = gateway.mechanism is None, None
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with (
            suppress(OSError, EOFError),
            gateway.tls.wrap_socket(self.request, server_side=True) if gateway.tls else self.request as client,
            socket.create_connection((HOST, gateway.broker_port)) as self._broker,
        ):
            while True:
                _send(client, self._answer(_receive(client)))

    def _answer(self, frame):
        gateway, (key, version) = self.server, struct.unpack_from(">hh", frame)
        gateway.versions.add((key, version))
        if key == SaslHandshakeRequest.API_KEY:
            return _reply(frame, self._shake_hands(SaslHandshakeRequest.decode(frame, version, header=True)))
        if key == SaslAuthenticateRequest.API_KEY:
            return _reply(frame, self._authenticate(SaslAuthenticateRequest.decode(frame, version, header=True)))
        if not self._is_admitted and key != ApiVersionsRequest.API_KEY:
            raise EOFError("Apache Kafka hangs up on a client that has not logged in")
        for kind in (MetadataRequest, CreateTopicsRequest):
            if key == kind.API_KEY:
                gateway.topic_requests.append(request := kind.decode(frame, version, header=True))
        if key == CreateTopicsRequest.API_KEY and not gateway.creates_topics:
            return _reply(frame, _refusal_to_create(request))
        _send(self._broker, frame)
        answer = _receive(self._broker)
        if key in (MetadataRequest.API_KEY, FindCoordinatorRequest.API_KEY):
            answer = answer.replace(_endpoint(gateway.broker_port), _endpoint(gateway.advertised_port))
        for kind, edit in gateway.edits.items():
            if key == kind.API_KEY:
                edit(response := kind.decode(answer, version, header=True))
                answer = response.encode(header=True)
        return answer

    def _shake_hands(self, request):
        offered = self.server.mechanism
        if offered is None:
            return SaslHandshakeResponse(error_code=errors.IllegalSaslStateError.errno, mechanisms=[])
        if request.mechanism != offered:
            return SaslHandshakeResponse(error_code=errors.UnsupportedSaslMechanismError.errno, mechanisms=[offered])
        self._exchange = self._plain() if offered == "PLAIN" else self._scram("sha" + offered.rpartition("-")[2])
        next(self._exchange)
        return SaslHandshakeResponse(error_code=0, mechanisms=[offered])

    def _authenticate(self, request):
        try:
            code, message, token = 0, None, self._exchange.send(bytes(request.auth_bytes).decode()).encode()
        except StopIteration:
            code, message, token = errors.SaslAuthenticationFailedError.errno, "Authentication failed", b""
        return SaslAuthenticateResponse(error_code=code, error_message=message, auth_bytes=token, session_lifetime_ms=0)

    def _plain(self):
        """RFC 4616. An exchange that ends without an answer has failed."""
        if (yield).split("\0")[1:] == [USERNAME, PASSWORD]:
            self._is_admitted = True
            yield ""

    def _scram(self, digest):
        """RFC 5802."""
        first = (yield).removeprefix("n,,")
        fields, salt = dict(field.split("=", 1) for field in first.split(",")), os.urandom(16)
        challenge = f"r={fields['r']}{os.urandom(8).hex()},s={base64.b64encode(salt).decode()},i={SCRAM_ROUNDS}"
        final, _, proof = (yield challenge).rpartition(",p=")
        transcript = f"{first},{challenge},{final}".encode()
        salted = hashlib.pbkdf2_hmac(digest, PASSWORD.encode(), salt, SCRAM_ROUNDS)
        client_key, server_key = (hmac.digest(salted, name, digest) for name in (b"Client Key", b"Server Key"))
        signature = hmac.digest(hashlib.new(digest, client_key).digest(), transcript, digest)
        expected = bytes(a ^ b for a, b in zip(client_key, signature, strict=True))
        if fields["n"] == USERNAME and base64.b64decode(proof) == expected:
            self._is_admitted = True
            yield "v=" + base64.b64encode(hmac.digest(server_key, transcript, digest)).decode()


def _refusal_to_create(request):
    refusal = {"error_code": errors.TopicAuthorizationFailedError.errno, "error_message": "Authorization failed."}
    results = [CreateTopicsResponse.CreatableTopicResult(name=topic.name, **refusal) for topic in request.topics]
    return CreateTopicsResponse(topics=results)


def _reply(frame, response):
    _, response.API_VERSION, correlation_id = struct.unpack_from(">hhi", frame)
    response.with_header(correlation_id)
    return response.encode(header=True)


def _endpoint(port):
    """In every version of the protocol, a broker's port follows its host."""
    return HOST.encode() + struct.pack(">i", port)


def _send(link, frame):
    link.sendall(struct.pack(">i", len(frame)) + frame)


def _receive(link):
    size = int.from_bytes(_read(link, 4))
    if size > 100 << 20:
        raise EOFError("too large for a request; the start of a TLS handshake reads like this")
    return _read(link, size)


def _read(link, size):
    data = bytearray()
    while len(data) < size:
        if not (piece := link.recv(size - len(data))):
            raise EOFError
        data += piece
    return bytes(data)
