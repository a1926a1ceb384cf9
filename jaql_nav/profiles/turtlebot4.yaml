# TurtleBot 4 Standard. On the Lite, the laser's x is 0.004. Not tried on hardware.
radius: 0.175
speed: 0.25
max_speed: 0.3         # its limit with the base's safety on, which also prevents more than a brief reverse
max_turn_rate: 1.5
control_period: 0.125  # the laser turns at about 8 Hz
goal_radius: 0.2
laser: {x: -0.04, y: 0.0, yaw: 1.5708, min_range: 0.15}
