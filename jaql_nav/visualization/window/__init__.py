"""The teaching window and the keyboard teleoperation window. Only this package imports pygame."""

import importlib.util
import os

from jaql_nav.errors import JaqlError

if importlib.util.find_spec("pygame") is None:
    raise JaqlError("the window needs pygame: run `pip install pygame`, or `sudo apt install python3-pygame`")
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
