# Husarion ROSbot 2R. Not tried on hardware.
footprint: [[0.1, 0.118], [-0.1, 0.118], [-0.1, -0.118], [0.1, -0.118]]
speed: 0.25
max_speed: 0.9
max_reverse_speed: 0.3
max_turn_rate: 1.5
control_period: 0.1
goal_radius: 0.2
laser: {x: 0.02, y: 0.0, yaw: 3.14159, min_range: 0.2}
