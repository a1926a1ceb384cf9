"""Real nodes in separate processes, on a DDS domain that is restricted to localhost."""

import fcntl
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from jaql_nav.common.messages import EpisodeStatus
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import decode_key_values

ROBOT_NODES = ("obstacle_extractor", "goal_memory", "joystick_teacher", "learner", "guard")
DEFAULT_TIMEOUT = 120.0  # seconds; long enough for five nodes to start on a loaded machine

os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_LOCALHOST_ONLY="1", ROS_STATIC_PEERS="")
os.environ.pop("ROS_DISCOVERY_SERVER", None)


def acquire_domain():
    """A domain ID that no other test on this machine is using, and the open lock file that reserves it."""
    for domain in random.SystemRandom().sample(range(40, 100), 60):
        lock_file = open(Path(tempfile.gettempdir(), f"jaql-domain-{os.getuid()}-{domain}"), "w")  # noqa: SIM115
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return domain, lock_file
        except BlockingIOError:
            lock_file.close()
    raise RuntimeError("every test domain is in use")


class RosHarness:
    """Starts nodes, and communicates with them through its own `node`, which spins in a thread.

    Attributes:
        directory: the working directory of every process, which also holds its log.
        status: the learner node's latest EpisodeStatus.
        diagnostics: the latest DiagnosticStatus of each /diagnostics entry, by name.
    """

    def __init__(self, directory, namespace="", **parameters):
        self.directory, self.namespace, self.parameters = Path(directory), namespace, parameters
        self.processes, self.status, self.diagnostics, self._clients = {}, None, {}, {}
        self.domain, self._lock_file = acquire_domain()
        self.env = os.environ | {
            "ROS_DOMAIN_ID": str(self.domain),
            "ROS_LOG_DIR": str(self.directory / "log"),
            "GZ_IP": "127.0.0.1",
            "GZ_PARTITION": f"jaql-test-{os.getpid()}-{self.domain}",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        os.environ["ROS_LOG_DIR"] = self.env["ROS_LOG_DIR"]
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, domain_id=self.domain, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("test", namespace=namespace, context=self.context)
        self.create_subscription(topics.STATUS, self._on_status)
        self.create_subscription(topics.DIAGNOSTICS, self._on_diagnostics)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self._is_open = True
        self._thread = threading.Thread(target=self._spin_executor, daemon=True)
        self._thread.start()

    def _spin_executor(self):
        while self._is_open:
            self.executor.spin_once(timeout_sec=0.1)

    def _on_status(self, message):
        self.status = decode_key_values(EpisodeStatus, message)

    def _on_diagnostics(self, message):
        self.diagnostics.update({status.name: status for status in message.status})

    def create_subscription(self, topic, callback):
        return self.node.create_subscription(topic.type, topic.name, callback, topic.qos)

    def create_publisher(self, topic, qos=topics.RELIABLE):
        return self.node.create_publisher(topic.type, topic.name, qos)

    def start_nodes(self, *names, program=None, **parameters):
        """Start nodes with the harness's parameters and these. `program` replaces Python's `-m jaql_nav.ros.NAME`."""
        values = {"use_sim_time": False} | self.parameters | parameters
        values = {key: str(value) if isinstance(value, Path) else value for key, value in values.items()}
        for name in names:
            parameters_path = self.directory / f"{name}.yaml"
            parameters_path.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
            arguments = ["--ros-args", "--params-file", str(parameters_path), "-r", f"__ns:=/{self.namespace}"]
            self.start_process(name, [sys.executable, *(program or ["-m", f"jaql_nav.ros.{name}"]), *arguments])

    def start_process(self, name, command):
        """Start any command on this harness's domain."""
        assert name not in self.processes or self.processes[name].poll() is not None, f"{name} is running"
        with open(self.directory / f"{name}.log", "a") as log:
            self.processes[name] = subprocess.Popen(command, env=self.env, cwd=self.directory, stdout=log, stderr=log)

    def stop_process(self, name, signal_number=signal.SIGINT):
        """Signal a process, and return its exit code."""
        self.processes[name].send_signal(signal_number)
        return self.wait_for_exit(name)

    def wait_for_exit(self, name, timeout=DEFAULT_TIMEOUT):
        """The exit code of a process."""
        return self.processes[name].wait(timeout)

    def list_child_ids(self, name):
        """The process IDs of the children of a process."""
        process_id, child_ids = str(self.processes[name].pid), []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                if path.read_text().rpartition(")")[2].split()[1] == process_id:
                    child_ids.append(int(path.parent.name))
        return child_ids

    def read_log(self, name):
        return (self.directory / f"{name}.log").read_text()

    def get_diagnostic_message(self, name):
        """The message of one /diagnostics entry, such as "guard: motion", or "" if none has been received."""
        diagnostic = self.diagnostics.get(f"{self.namespace}/{name}".lstrip("/"))
        return diagnostic.message if diagnostic else ""

    def wait_until(self, condition, description="the condition", timeout=DEFAULT_TIMEOUT):
        """The first true value of `condition`. A timeout raises an AssertionError with the tail of every log."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            if time.monotonic() > deadline:
                logs = "".join(f"\n--- {name}\n{self.read_log(name)[-1500:]}" for name in self.processes)
                raise AssertionError(f"waited {timeout:g} s for {description}; {self.status}{logs}")
            time.sleep(0.01)
        return value

    def call_service(self, action, timeout=DEFAULT_TIMEOUT):
        """The response of the Trigger service `jaql/ACTION`."""
        if action not in self._clients:
            self._clients[action] = self.node.create_client(Trigger, topics.get_service_name(action))
        self.wait_until(self._clients[action].service_is_ready, f"the service {action}", timeout)
        future = self._clients[action].call_async(Trigger.Request())
        self.wait_until(future.done, f"a response to {action}", timeout)
        return future.result()

    def close(self):
        for process in self.processes.values():
            process.send_signal(signal.SIGCONT)
            process.terminate()
        for process in self.processes.values():
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._is_open = False
        self._thread.join()
        self.executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self.context)
        self._lock_file.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
