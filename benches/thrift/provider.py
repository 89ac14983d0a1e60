"""Plays the model's provider for one job: it answers each request, and charges for it."""

from __future__ import annotations

import json
import threading
from pathlib import Path

import wire
from asker import Asker
from cost import Charge, Meter
from failure import Failure
from loopback import Response
from placeholders import Placeholders
from replies import Source


class Provider:
    def __init__(self, source: Source, placeholders: Placeholders, home: Path) -> None:
        self.source = source
        self.placeholders = placeholders
        self.home = home
        self.meter = Meter()
        self.charges: list[Charge] = []
        self.faults: list[Exception] = []
        self.lock = threading.Lock()

    def respond(self, path: str, body: bytes) -> Response:
        try:
            return self.answer(path, body)
        except Exception as fault:  # noqa: BLE001 (the main thread raises it)
            self.faults.append(fault)
            # A 400 is not tried again.
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": "the benchmark failed"}}
            return Response(400, "application/json", json.dumps(error))

    def answer(self, path: str, body: bytes) -> Response:
        if path != "/v1/messages":
            raise Failure(f"the provider was asked for {path}")
        request = json.loads(body)
        asker = Asker.of(request, self.home, self.placeholders)
        content = self.source.reply(asker, request, self.placeholders)
        with self.lock:
            charge = self.meter.charge(asker, request, content)
            self.charges.append(charge)
        return Response(200, "text/event-stream", wire.stream(request["model"], content, charge.usage()))

    def raise_first_fault(self) -> None:
        if self.faults:
            raise self.faults[0]
