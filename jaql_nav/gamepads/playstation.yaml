# A PS4 or PS5 pad, or the TurtleBot 4's, through joy_linux_node.
# Cross, the shoulders, the triggers and Home are left alone, because a TurtleBot 4 moves on them.
axes: 8
buttons: 13
turn: 0          # left stick
forward: 1
deadman: 3       # square
teach: 2         # triangle
practise: 11     # left stick click
drive: 12        # right stick click
mark_goal: 9     # Options
discard_run: 8   # Share
stop: 1          # circle, which also toggles a TurtleBot 4's e-stop
