# Any pad, through the joy package's game_controller_node.
# Not for a robot that runs its own teleop: the left shoulder enables that of a TurtleBot 4, a Jackal and a ROSbot.
axes: 6
buttons: [15, 21]  # by SDL's version
turn: 0            # left stick
forward: 1
deadman: 9         # left shoulder
teach: 2           # X, square
practise: 3        # Y, triangle
drive: 14          # D-pad right
mark_goal: 11      # D-pad up
discard_run: 12    # D-pad down
stop: 13           # D-pad left
