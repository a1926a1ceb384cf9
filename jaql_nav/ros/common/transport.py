"""Keep a process off Fast DDS's shared-memory transport.

A process that is suspended or killed can block whatever publishes to it over shared memory for seconds, including the
base's driver. When discovery is confined to localhost, rmw_fastrtps adds that transport regardless of environment
variables and XML profiles. Fast DDS omits it if its segment cannot be allocated, which changes no discovery setting.
"""

import os
import re
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TRANSPORTS_VARIABLE, UDP_TRANSPORT = "FASTDDS_BUILTIN_TRANSPORTS", "UDPv4"

_MAX_FILE_SIZE = 65536  # bytes; the segment has 512 KiB
_LOG_TIMEOUT, _LOG_POLL_PERIOD = 2.0, 0.01  # seconds
_STDERR = 2
_SEGMENT_DIRECTORY, _SEGMENT_PATTERN = Path("/dev/shm"), "fast*_" + "[0-9a-f]" * 16
_FAILED_SEGMENT = re.compile(rb"Failed to create segment (fast[a-z]+_[0-9a-f]{16})")
_EXPECTED_ERRORS = re.compile(rb".*Failed to create segment (?:.*\n){1,2}?.*Unable to Register SHM Transport.*\n")


@contextmanager
def disable_shared_memory() -> Iterator[None]:
    """Create the process's first node in this context. The errors of the failed allocation are not printed."""
    previous_segments = set(_SEGMENT_DIRECTORY.glob(_SEGMENT_PATTERN))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    (read_end, write_end), output = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC), b""
    with open(read_end, "rb", buffering=0) as capture, open(write_end, "wb"), open(os.dup(_STDERR), "wb") as stderr:
        resource.setrlimit(resource.RLIMIT_FSIZE, (_MAX_FILE_SIZE, limits[1]))
        os.dup2(write_end, _STDERR)
        try:
            yield
            if set(_SEGMENT_DIRECTORY.glob(_SEGMENT_PATTERN)) - previous_segments:
                deadline = time.monotonic() + _LOG_TIMEOUT  # Fast DDS logs from another thread
                while not _EXPECTED_ERRORS.search(output) and time.monotonic() < deadline:
                    time.sleep(_LOG_POLL_PERIOD)
                    output += capture.read() or b""
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            os.dup2(stderr.fileno(), _STDERR)
            output += capture.read() or b""
            stderr.write(_EXPECTED_ERRORS.sub(b"", output))
            for name in _FAILED_SEGMENT.findall(output):
                (_SEGMENT_DIRECTORY / name.decode()).unlink(missing_ok=True)  # the failure leaves an empty file
