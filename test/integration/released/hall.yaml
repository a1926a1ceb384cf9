name: hall
start: [0, 0, 0]       # x, y, yaw
goal: [3, 0]
posts:                 # x, y, radius
  - [1.5, 0.1, 0.04]
walls:                 # x1, y1, x2, y2
  - [-1, 1.2, 4, 1.2]
  - [-1, -1.2, 4, -1.2]
walkers:               # each paces between x1, y1 and x2, y2
  - [5, -2, 5, 2]
reference_length: 3.1  # the path length for BARN's score
