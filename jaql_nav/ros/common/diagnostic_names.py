"""The names of the /diagnostics entries that one node publishes and another reads."""

from typing import NamedTuple

GUARD_NODE, LEARNER_NODE, JOYSTICK_TEACHER_NODE = "guard", "learner", "joystick_teacher"


class DiagnosticName(NamedTuple):
    node_name: str
    subject: str

    def get_qualified_name(self, namespace: str) -> str:
        """The `DiagnosticStatus.name` for a node in `namespace`, such as "fleet/r2/guard: motion"."""
        return f"{namespace}/{self.node_name}: {self.subject}".lstrip("/")


GUARD_MOTION = DiagnosticName(GUARD_NODE, "motion")
LEARNER_EPISODE = DiagnosticName(LEARNER_NODE, "run")
LEARNER_TEACHING = DiagnosticName(LEARNER_NODE, "teaching")
JOYSTICK_BUTTON = DiagnosticName(JOYSTICK_TEACHER_NODE, "button")
