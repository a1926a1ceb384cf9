# A wired Xbox pad, or a Logitech F710 in X mode, through joy_linux_node or joy_node.
# The shoulders are left alone, because they enable the vendors' own teleop.
axes: 8
buttons: 11
turn: 0          # left stick
forward: 1
deadman: 0       # A
teach: 1         # B
practise: 2      # X
drive: 3         # Y
mark_goal: 7     # Start
discard_run: 6   # Back
stop: 10         # right stick click
