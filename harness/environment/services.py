"""Services: programs that run beside a shell's commands, in its sandbox, and end with it."""

import re
import shlex
import socket
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from harness.config import Service
from harness.environment.errors import PreparationError, missing_program
from harness.errors import HarnessError
from harness.system.secrets import Secrets
from harness.system.shell import Command, CommandResult
from harness.system.threads import Stop

Run = Callable[[Command], CommandResult]
_OWN_SECONDS = 30  # for the harness's own lines
_PROBE_SECONDS = 10


def free_ports(names: Iterable[str]) -> dict[str, str]:
    """The variable with each service's port."""
    ports = {}
    with ExitStack() as sockets:  # all are open at once, so that they differ
        for name in names:
            probe = sockets.enter_context(socket.socket())
            probe.bind(("127.0.0.1", 0))
            ports[_variable(name)] = str(probe.getsockname()[1])
    return ports


def refuse_strangers(services: Mapping[str, Service], run: Run) -> None:
    """A `ready` that holds already has found something else, such as the user's own database."""
    for name, service in services.items():
        if service.ready and (outcome := run(_probe(service.ready, service))).status == 0:
            raise HarnessError(
                f"the service {name} is ready before it has started, so `{service.ready}` finds something "
                f"else or cannot fail. Use ${_variable(name)} in both `run` and `ready`"
                + (f"\n{outcome.stdout[-500:].strip()}".rstrip())
            )


def start(name: str, service: Service, run: Run, folder: Path, secrets: Secrets, stop: Stop) -> None:
    """Wait until it is ready. `folder` is writable, and takes its output."""
    log, status = (shlex.quote(f"{folder}/{_variable(name)}.{kind}") for kind in ("log", "status"))
    line = f"(eval {shlex.quote(service.run)}); echo $? >{status}"
    run(Command(f": >{status}; {{ {line}; }} </dev/null >{log} 2>&1 &", _OWN_SECONDS))
    port = _variable(name)
    ready = service.ready or ":"
    if not service.ready and port in service.run:
        ready = f": </dev/tcp/127.0.0.1/${port}"
    began, pause = time.monotonic(), 0.01
    while (probe := run(_probe(ready, service))).status != 0:
        ended = run(Command(f"echo $(<{status})", _OWN_SECONDS)).stdout.strip()
        if missing := missing_program(ready, probe.stderr):
            problem = f"cannot be tried, as the program `{missing}` was not found"
        elif ended not in ("", "0"):  # one that puts itself in the background exits 0
            problem = f"ended (exit {ended}) before it was ready"
        elif time.monotonic() - began > service.timeout:
            problem = f"was not ready after {service.timeout:g} s: `{ready}` still fails"
        else:
            pause = min(pause * 1.5, 0.25)
            stop.sleep(pause)
            continue
        output = run(Command(f"tail -c 8000 {log}", _OWN_SECONDS)).stdout
        said = secrets.redact(output), secrets.redact(probe.stdout + probe.stderr)
        reason = secrets.redact(f"the service {name} {problem}")
        outcome = CommandResult(None, *said, 0, reason=reason)
        not_found = bool(missing or missing_program(service.run, output))
        raise PreparationError("service", name, reason, outcome, not_found=not_found)


def _probe(line: str, service: Service) -> Command:
    return Command(line, min(service.timeout, _PROBE_SECONDS))


def _variable(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII).upper() + "_PORT"
