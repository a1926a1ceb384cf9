"""The simulator node for Gazebo Classic. Written from the source of gazebo_ros_pkgs, and not tested with it."""

from gazebo_msgs.msg import ContactsState, EntityState
from gazebo_msgs.srv import DeleteEntity, SetEntityState, SpawnEntity

from jaql_nav.errors import JaqlError
from jaql_nav.gazebo.scene_models import SceneUpdate, format_sdf_document
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import make_pose
from jaql_nav.ros.common.node import spin_node
from jaql_nav.ros.simulation.gazebo_scene_manager import GazeboSceneManagerNode

_SERVICE_TIMEOUT = 5.0  # seconds


class ClassicSimulatorNode(GazeboSceneManagerNode):
    """It does not wait for service responses, because the true pose and the scan confirm each update."""

    def __init__(self) -> None:
        super().__init__()
        self._set_state_client = self.create_client(SetEntityState, "/set_entity_state")
        self._spawn_client = self.create_client(SpawnEntity, "/spawn_entity")
        self._delete_client = self.create_client(DeleteEntity, "/delete_entity")
        self.create_topic_subscription(topics.Topic("jaql/contacts", ContactsState, topics.RECENT), self._on_contacts)

    def apply_scene_update(self, update: SceneUpdate) -> None:
        for client in (self._set_state_client, self._spawn_client, self._delete_client):
            if not client.wait_for_service(timeout_sec=_SERVICE_TIMEOUT):
                raise JaqlError(
                    f"the service {client.srv_name} is unavailable: load gazebo_ros's state and factory plugins"
                )
        if update.model_to_remove:
            self._delete_client.call_async(DeleteEntity.Request(name=update.model_to_remove))
        for name, (x, y, z, yaw) in update.poses.items():
            state = EntityState(name=name, pose=make_pose(x, y, yaw), reference_frame="world")
            state.pose.position.z = z
            self._set_state_client.call_async(SetEntityState.Request(state=state))
        if update.sdf_to_create:
            self._spawn_client.call_async(SpawnEntity.Request(xml=format_sdf_document(update.sdf_to_create)))

    def _on_contacts(self, message: ContactsState) -> None:
        self.has_contact |= bool(message.states)


def main() -> None:
    spin_node(ClassicSimulatorNode)


if __name__ == "__main__":
    main()
