"""Run a simulation's processes without `ros2 launch`, and terminate all of them on exit."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Collection
from pathlib import Path

from jaql_nav.bringup.process_specs import PACKAGE, ProcessSpec, get_environment_overrides
from jaql_nav.errors import ERROR_PREFIX, InputError, JaqlError

_SHUTDOWN_TIMEOUT = 10.0  # seconds from SIGTERM to SIGKILL; the learner may be saving an episode
_POLL_PERIOD = 0.1  # seconds
_LOG_TAIL_LINE_COUNT, _MAX_LOG_LINE_LENGTH = 8, 200
_PR_SET_PDEATHSIG = 1  # from <linux/prctl.h>
_TERMINATION_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def supervise_processes(specs: list[ProcessSpec], log_directory: Path) -> int:
    """Run the processes until one exits or a termination signal arrives, and return the exit code."""
    for spec in specs:
        if spec.package not in (None, PACKAGE):
            raise InputError(f"{spec.name} needs the ROS package {spec.package}: use ros2 launch")
    received_signals: list[int] = []
    for signal_number in _TERMINATION_SIGNALS:
        signal.signal(signal_number, lambda number, _: received_signals.append(number))
    processes: dict[str, subprocess.Popen[bytes]] = {}
    exited: ProcessSpec | None = None
    try:
        for spec in specs:
            processes[spec.name] = _start_process(spec, log_directory)
        while not received_signals and exited is None:
            time.sleep(_POLL_PERIOD)
            exited = next((spec for spec in specs if processes[spec.name].poll() is not None), None)
    finally:
        _terminate_processes(processes.values())
    if received_signals or exited is None:
        return 128 + received_signals[0]
    exit_code = processes[exited.name].returncode
    if exited.is_foreground or (exited.is_closable and exit_code == 0):
        return exit_code
    log = (log_directory / f"{exited.name}.log").read_text(errors="replace")
    raise JaqlError(_describe_failure(exited, exit_code, log))


def _start_process(spec: ProcessSpec, log_directory: Path) -> subprocess.Popen[bytes]:
    """Start it in a new process group, so Ctrl-C reaches only the supervisor. It exits if the supervisor is killed."""
    executable, *arguments = spec.command
    command = [sys.executable, "-m", f"{PACKAGE}.ros.{executable}", *arguments] if spec.package else spec.command
    logging_variables = {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}", "ROS_LOG_DIR": str(log_directory)}
    prctl = ctypes.CDLL(None).prctl

    def configure_child() -> None:
        os.setpgid(0, 0)
        prctl(_PR_SET_PDEATHSIG, signal.SIGTERM if spec.package else signal.SIGKILL)

    with open(log_directory / f"{spec.name}.log", "w") as log_file:
        return subprocess.Popen(
            command,
            env=os.environ | get_environment_overrides() | logging_variables,
            stdin=subprocess.DEVNULL,
            stdout=sys.stdout if spec.is_foreground else log_file,
            stderr=subprocess.STDOUT,
            preexec_fn=configure_child,
        )


def _terminate_processes(processes: Collection[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.send_signal(signal.SIGTERM)
        process.send_signal(signal.SIGCONT)
    deadline = time.monotonic() + _SHUTDOWN_TIMEOUT
    for process in processes:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - time.monotonic(), 0))
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _describe_failure(spec: ProcessSpec, exit_code: int, log: str) -> str:
    """The node's own one-line error, or else the process's exit status and the tail of its log."""
    lines = log.splitlines()
    if lines and lines[-1].startswith(ERROR_PREFIX):
        return lines[-1].removeprefix(ERROR_PREFIX)
    status = (
        f"was terminated by {signal.Signals(-exit_code).name}" if exit_code < 0 else f"exited with code {exit_code}"
    )
    hint = f"; {spec.failure_hint}" if spec.failure_hint else ""
    log_tail = [line[:_MAX_LOG_LINE_LENGTH] for line in lines[-_LOG_TAIL_LINE_COUNT:]]
    return "\n  ".join([f"{spec.name} {status}{hint}", *log_tail])
