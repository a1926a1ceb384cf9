"""The keyboard node's real window, as the gamepad of the five robot nodes."""

import json

import pygame

from jaql_nav.ros.common import topics
from test.support.robot_harness import DEADMAN_RELEASED, LONG_TIMEOUT_MARGIN, RobotHarness

# The node, with a thread that posts each line of a file to its window as an event.
KEYBOARD_WITH_EVENT_INJECTION = """
import json, os, threading, time
os.environ["SDL_VIDEODRIVER"] = "dummy"
import pygame
from jaql_nav.ros.keyboard import main

def post_events(file):
    while True:
        for line in file.readlines():
            event_type, key = json.loads(line)
            pygame.event.post(pygame.event.Event(event_type, key=key))
        time.sleep(0.02)

threading.Thread(target=post_events, args=[open("events")], daemon=True).start()
main()
"""


def test_keys_teach_episode_over_ros_with_shift_as_deadman(tmp_path, profile):
    def post_event(event_type, key=0):
        with open(tmp_path / "events", "a") as events:
            events.write(json.dumps([event_type, key]) + "\n")

    def enable_motion():
        harness.wait_for_reason(DEADMAN_RELEASED)
        post_event(pygame.KEYDOWN, pygame.K_LSHIFT)
        harness.wait_until(lambda: harness.feedback[-1].enable_token, "an enable token")

    (tmp_path / "events").touch()
    with RobotHarness(tmp_path, profile, patience=LONG_TIMEOUT_MARGIN) as harness:
        harness.start_nodes("keyboard", program=["-c", KEYBOARD_WITH_EVENT_INJECTION])
        harness.prepare_nodes()
        harness.gamepad.is_connected, joy_messages = False, []
        harness.wait_for_feedback_count(3)
        harness.create_subscription(topics.JOY, joy_messages.append)
        harness.wait_until(lambda: len(joy_messages) > 30, "joy from the keyboard node")
        harness.wait_until(lambda: harness.get_diagnostic_message("learner: teaching") == "nothing taught yet")

        post_event(pygame.KEYDOWN, pygame.K_UP)
        harness.wait_until(lambda: joy_messages[-1].axes[1] == 1, "full forward deflection")
        harness.assert_stationary()
        enable_motion()
        harness.wait_until(lambda: harness.robot.simulation.velocity.speed > 0.1, "the robot to move")
        post_event(pygame.WINDOWFOCUSLOST)
        harness.wait_for_reason(DEADMAN_RELEASED)
        harness.wait_until_stopped()
        harness.wait_until(lambda: not any(joy_messages[-1].axes), "a centred stick")

        harness.robot.send_relative_goal(30.0)
        enable_motion()
        post_event(pygame.KEYDOWN, pygame.K_t)
        post_event(pygame.KEYUP, pygame.K_t)
        harness.wait_for_state("running")
        post_event(pygame.KEYDOWN, pygame.K_LEFT)
        harness.wait_until(lambda: harness.robot.simulation.velocity.turn > 1.5, "a hard left turn")
        harness.wait_for_feedback_count(20)
        post_event(pygame.KEYUP, pygame.K_LSHIFT)
        assert harness.wait_for_outcome() == "released" and harness.load_latest_episode().mode == "teach"
        harness.wait_for_diagnostic("learner: teaching", "needs more")

        enable_motion()
        post_event(pygame.QUIT)
        assert harness.wait_for_exit("keyboard") == 0
        harness.wait_until(lambda: not harness.feedback[-1].enable_token, "the enable token to be revoked")
        harness.wait_until_stopped()
