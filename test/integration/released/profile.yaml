radius: 0.125
speed: 0.15
max_turn_rate: 0.85
control_period: 0.2
goal_radius: 0.2
laser: {x: -0.032, y: 0.0, yaw: 0.0, min_range: 0.12}
