"""One controller's terms of play on a given source, checked before anything runs."""

from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from beamsim.antenna.layout import BeamLayout
from beamsim.arrays import Ints
from beamsim.controllers.interface import ControllerSettings, Setup
from beamsim.engine.settings import Probing
from beamsim.errors import InputError
from beamsim.source import SourceInfo
from beamsim.streams import Streams


class Plan:
    """A controller, with the probing that it runs under and the world that it runs in."""

    def __init__(
        self,
        label: str,
        controller: ControllerSettings,
        probing: Probing,
        info: SourceInfo,
        seed: int,
    ) -> None:
        self.label, self.controller, self.info, self.seed = label, controller, info, seed
        self.probing = probing.fitted(info)
        self.layout = info.layout if controller.uses_wide_beams else _narrow(info.layout)
        self.budget = min(max(self.probing.link_budget(info), 1), self.layout.count)
        self.period_s = info.sample_s if probing.period_ms is None else probing.period_ms / 1e3
        self.rounds = max(1, int(np.ceil(info.samples * info.sample_s / self.period_s - 1e-6)))
        demands = self.probing.demands(self)
        share = sum(symbols * probing.symbol_s / period_s for _, symbols, period_s in demands)
        if share > 1 + 1e-9:
            parts = (
                f"{what} = {symbols} of the {period_s / probing.symbol_s:.0f} symbols in "
                f"{period_s * 1e3:g} ms"
                for what, symbols, period_s in demands
            )
            raise InputError(
                f"{label} needs {share:.1%} of the air time: {'; '.join(parts)}; "
                "probe fewer beams, or less often"
            )

    @cached_property
    def swept(self) -> Ints | None:
        """The beams of the shared sweep, if the controller is shown them."""
        beams = self.probing.swept(self.info)
        return beams if beams is not None and beams.max() < self.layout.count else None

    @cached_property
    def delay_s(self) -> float:
        """The mean time from a round's start to the first sample scored with its outcome."""
        probing, sample_s = self.probing, self.info.sample_s
        asked_s = probing.switch_delay_ms / 1e3
        if probing.serve == "best":
            asked_s += probing.sending_s(self) + probing.report_delay_ms / 1e3
        if not asked_s:
            return 0.0
        probed_s = self.period_s * np.arange(min(self.rounds, 5040))
        effective_s = np.ceil((probed_s + asked_s) / sample_s - 1e-9) * sample_s
        return round(float(np.mean(effective_s - probed_s)), 9)

    def setup(self, episodes: range) -> Setup:
        """What the controller is told before it plays these episodes."""
        # Variants labelled `name,key=value` draw the same numbers, so that they differ by the key.
        name = self.controller.name
        purpose = f"controller/{name if self.label.startswith(name + ',') else self.label}"
        setup = Setup(
            episodes=len(episodes),
            users=self.info.users,
            layout=self.layout,
            budget=self.budget,
            period_s=self.period_s,
            delay_s=self.delay_s,
            rounds=self.rounds,
            scale_db=self.info.scale_db,
            has_position=self.info.has_position,
            streams=Streams(self.seed, purpose, episodes, self.info.users),
            serves_probe=self.probing.serve == "probed",
            swept=self.swept,
            floor_db=self.info.floor_db,
            exact_readings=not (self.probing.noise_db or self.info.fades),
        )
        return self.probing.completed(setup, self.info)


def _narrow(layout: BeamLayout) -> BeamLayout:
    """The layout without its wide beams, which come last."""
    if layout.parent is None:
        return layout
    by_beam: dict[str, Any] = {
        field.name: getattr(layout, field.name)[layout.servable]
        for field in fields(layout)
        if field.name != "wrap" and getattr(layout, field.name) is not None
    }
    by_beam["parent"] = None
    return replace(layout, **by_beam)
