# Clearpath Jackal with a forward-facing Hokuyo UST. Mounts differ from robot to robot. Not tried on hardware.
footprint: [[0.254, 0.216], [-0.254, 0.216], [-0.254, -0.216], [0.254, -0.216]]
speed: 0.5
max_speed: 2.0
max_reverse_speed: 0.5
max_turn_rate: 1.5
control_period: 0.1
goal_radius: 0.3
stop_time: 0.7
laser: {x: 0.12, y: 0.0, yaw: 0.0, min_range: 0.06}
