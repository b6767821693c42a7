"""Users who follow given trajectories."""

import numpy as np

from beamsim.arrays import Floats
from beamsim.errors import InputError
from beamsim.mobility.users import MAX_SPEED_MPS


class Trajectories:
    """One list of `[point, time_s, x_m and y_m]` for each user, joined by straight lines.

    Time counts from the earliest point of any user. A user stands at its first point until then,
    and at its last one afterwards. Every episode follows the same trajectories.
    """

    def __init__(self, points: list[Floats]) -> None:
        zero_s = min(each[:, 0].min() for each in points)
        points = [np.unique(each - (zero_s, 0, 0), axis=0) for each in points]
        self.time_s = [each[:, 0].copy() for each in points]
        self.position_m = [each[:, 1:] for each in points]
        self.velocity_mps = []
        for time_s, position_m in zip(self.time_s, self.position_m, strict=True):
            if (twice := np.flatnonzero(np.diff(time_s) == 0)).size:
                raise InputError(
                    f"a user is in two places at {time_s[twice[0]] + zero_s:g} s; give each user's "
                    "rows a number of their own in a column named 'user'"
                )
            legs_mps = np.diff(position_m, axis=0) / np.diff(time_s)[:, None]
            self.velocity_mps.append(np.pad(legs_mps, ((1, 1), (0, 0))))
        self.top_speed_mps = max(float(np.hypot(v[:, 0], v[:, 1]).max()) for v in self.velocity_mps)
        if self.top_speed_mps > MAX_SPEED_MPS:
            raise InputError(
                f"a user moves at {self.top_speed_mps:.0f} m/s, and the limit is "
                f"{MAX_SPEED_MPS:g}; check that times are in seconds and places in metres"
            )
        everywhere_m = np.concatenate(self.position_m)
        self.area_m = np.stack([everywhere_m.min(axis=0), everywhere_m.max(axis=0)])
        self.end_s = max(float(time_s[-1]) for time_s in self.time_s)

    def __len__(self) -> int:
        return len(self.time_s)


class RecordedTrack:
    """The track of some episodes' links along trajectories."""

    def __init__(self, trajectories: Trajectories, episodes: int) -> None:
        self.trajectories = trajectories
        self.episodes = episodes

    def at(self, time_s: Floats) -> tuple[Floats, Floats]:
        trajectories = self.trajectories
        position_m = np.empty((len(trajectories), len(time_s), 2))
        velocity_mps = np.empty_like(position_m)
        for user, known_s in enumerate(trajectories.time_s):
            leg = np.searchsorted(known_s, time_s, side="right")
            last = np.maximum(leg - 1, 0)
            velocity_mps[user] = trajectories.velocity_mps[user][leg]
            moved_m = velocity_mps[user] * (time_s - known_s[last])[:, None]
            position_m[user] = trajectories.position_m[user][last] + moved_m
        copies = (self.episodes, 1, 1)
        return np.tile(position_m, copies), np.tile(velocity_mps, copies)
