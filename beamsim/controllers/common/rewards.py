"""Levels in dB as the rewards in [0, 1] that some rules need."""

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Floats
from beamsim.controllers.interface import ControllerSettings, Ranges, Report, Setup


class ScaledSettings(ControllerSettings):
    """The key of every rule that was written for rewards in [0, 1]."""

    scale_db: float | None = Field(
        None,
        gt=0,
        description="The span of levels that stands for [0, 1]. Default: 10, or 1 on `arms`.",
    )

    def scale(self, setup: Setup) -> float:
        """`scale_db`, or the channel's default."""
        return self.scale_db or setup.scale_db

    def ranges(self, setup: Setup) -> Ranges:
        return super().ranges(setup) | {"scale_db": (setup.scale_db / 30, setup.scale_db * 4)}


class BoundedSettings(ScaledSettings):
    """The keys of a rule whose rewards must lie in [0, 1]."""

    floor_db: float | None = Field(
        None,
        description="The level that earns reward 0, for textbook cases. Default: 0 on `arms` "
        "whose means lie in [0, 1], and otherwise `scale_db` below the strongest recent report.",
    )

    def rewards(self, setup: Setup) -> "Rewards":
        """The conversion that these keys ask for."""
        floor_db = setup.floor_db if self.floor_db is None else self.floor_db
        return Rewards(setup, self.scale(setup), floor_db)


class Rewards:
    """reward = clip(1 + (level − reference) / scale_db, 0, 1).

    The reference is `floor_db + scale_db` if a floor is given. Otherwise it is the link's
    strongest report of the last one to two sweeps, so that a level offset changes nothing.
    """

    def __init__(self, setup: Setup, scale_db: float, floor_db: float | None = None) -> None:
        self.scale_db = scale_db
        self.floor_db = floor_db
        self.recent_s = setup.sweep_s
        self.peak_db = np.full((2, setup.episodes, setup.users, 1), -np.inf)  # this sweep, last
        self.sweep = 0

    def __call__(self, report: Report) -> Floats:
        """The rewards `[episode, user, entry]` of a new report, NaN where it has no entry."""
        level_db = report.levels(self.scale_db)
        if self.floor_db is not None:
            return ((level_db - self.floor_db) / self.scale_db).clip(0, 1)
        sweep = int(report.measured_at_s / self.recent_s + 1e-6)
        if sweep > self.sweep:
            self.peak_db[1] = self.peak_db[0]
            self.peak_db[0] = -np.inf
            self.sweep = sweep
        peak_db = np.fmax.reduce(report.level_db, axis=-1, keepdims=True, initial=-np.inf)
        np.fmax(self.peak_db[0], peak_db, out=self.peak_db[0])
        return (1 + (level_db - self.peak_db.max(axis=0)) / self.scale_db).clip(0, 1)

    def reset(self, mask: Bools) -> None:
        """Forget the references of the links in `mask`."""
        self.peak_db[:, mask] = -np.inf
