# Parameters for the five robot nodes, with their defaults. Copy this file, and pass it as params:=FILE.
# An argument given to robot.launch.py overrides the parameter of the same name.
/**:
  ros__parameters:
    # The profile, which has no default: burger, waffle, turtlebot4, jackal, rosbot, car, or a path.
    # robot: burger

    # The gamepad's layout: game_controller, xbox, playstation, or a path. (guard, joystick_teacher)
    # Empty means one that does not enable the vendor's own teleop: playstation for turtlebot4 and jackal, xbox for
    # rosbot, and game_controller for any other robot.
    gamepad: ""

    # Whether a goal has a heading: the robot's at mark_goal, or the orientation of goal_pose. (goal_memory)
    goal_heading: false

    # The model file, which is created if it is missing. Empty means ~/PROFILE.jaql. (learner)
    model: ""
    # jaql, or hedger for the published method with nothing added. (learner)
    learner: jaql
    # Whether jaql searches over motion primitives, or acts on its value functions alone. (learner)
    lookahead: true
    # Seeds the exploration. (learner)
    seed: 0

    # auto matches the base's subscription. Set Twist or TwistStamped if cmd_vel is subscribed as both. (guard)
    cmd_vel_type: auto

    # For simulation only. On a real robot, keep both defaults.
    # False lets the robot move with no gamepad at all. (guard)
    require_deadman: true
    # Seconds added to every watchdog timeout, and so to the latency of every stop after a fault.
    patience: 0.0
