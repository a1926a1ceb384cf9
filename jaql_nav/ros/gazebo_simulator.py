"""The simulator node for Gazebo. It needs a bridge and the `gz` command, but no Python bindings."""

import tempfile
from pathlib import Path

from std_msgs.msg import Bool

from jaql_nav.gazebo import server
from jaql_nav.gazebo.scene_models import SceneUpdate
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.node import spin_node
from jaql_nav.ros.simulation.gazebo_scene_manager import GazeboSceneManagerNode


class GazeboSimulatorNode(GazeboSceneManagerNode):
    def __init__(self) -> None:
        super().__init__()
        self._temporary_directory = tempfile.TemporaryDirectory(prefix="jaql-")
        self.create_topic_subscription(topics.Topic("jaql/touching", Bool, topics.RECENT), self._on_contact)

    def apply_scene_update(self, update: SceneUpdate) -> None:
        server.apply_scene_update(update, Path(self._temporary_directory.name))

    def _on_contact(self, message: Bool) -> None:
        self.has_contact |= message.data

    def close(self) -> None:
        self._temporary_directory.cleanup()


def main() -> None:
    spin_node(GazeboSimulatorNode)


if __name__ == "__main__":
    main()
