# A generic 1:10 scale car, with its base frame on the rear axle. Not tried on hardware.
footprint: [[0.42, 0.145], [-0.1, 0.145], [-0.1, -0.145], [0.42, -0.145]]
speed: 0.5
max_speed: 1.0
max_reverse_speed: 0.5
max_turn_rate: 1.4
control_period: 0.1
goal_radius: 0.2
laser: {x: 0.27, y: 0.0, yaw: 0.0, min_range: 0.1}
