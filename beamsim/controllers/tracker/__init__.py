"""The controller to beat. `policy.py` is the way in, and docs/tracker.md has the method.

Three conventions hold throughout the folder:

- A link is one user in one episode, and `link = episode * users + user`.
- A level is in tenths of `Setup.scale_db`, which is dB on a radio channel.
- A direction is a coordinate on the codebook's grid, in steps between beams.

Hot loops work in single precision. The `F32(...)` around a number keeps them there.
"""
