"""Gymnasium environments on the real engine. They need the extra `gym`."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers.vector import DictInfoToList

from beamsim.arrays import Bools, Floats
from beamsim.errors import InputError
from beamsim.results.records import Record
from beamsim.scenario.loading import ScenarioLike, load_scenario
from beamsim.settings import choose, normalised
from beamsim.simulation.stepper import Stepper, agent_plan

Observation = dict[str, Any]
_LARGEST = 1e9


class BeamVectorEnv(VectorEnv[Observation, Any, Any]):
    """`num_envs` independent episodes of one user, stepped together from report to report.

    An action is the beam to serve and then the beams to probe, where the beam count itself leaves
    a probe unspent. With `serve = "probed"` it is just the one beam. The reward is minus `loss_db`
    (or plus `snr_db`), summed over the samples of the step and divided by the samples in a period.
    `reset(seed=s)` starts from episode 0 of seed s, and each later reset takes the next episodes.
    As Gymnasium asks, a first reset with no seed draws one, so that copies play different worlds.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        scenario: ScenarioLike = None,
        overrides: Mapping[str, Any] | None = None,
        reward: Literal["loss", "snr"] = "loss",
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise InputError(f"the environment draws nothing; leave out {render_mode=}")
        self.num_envs = num_envs
        self.reward = choose(reward, ("loss", "snr"), "reward")
        if "seed" in map(normalised, overrides or {}):
            raise InputError("an environment takes its seed from reset(seed=...)")
        self.scenario = load_scenario(scenario, overrides)
        if "users" in self.scenario.channel.reads:
            self.scenario = load_scenario(self.scenario, {"users.count": 1})
        self._open(self.scenario.seed)
        self.plan = plan = agent_plan(self.scenario, self.source)
        beams = plan.layout.count
        self.single_action_space = (
            spaces.Discrete(beams)
            if plan.probing.serve == "probed"
            else spaces.MultiDiscrete([beams] + [beams + 1] * plan.budget)
        )
        motion = ("position_m", "velocity_mps") if plan.info.has_position else ()
        self.single_observation_space = spaces.Dict(
            heard=spaces.MultiBinary(beams),
            level_db=spaces.Box(-_LARGEST, _LARGEST, (beams,)),
            age_s=spaces.Box(0, _LARGEST, (beams,)),
            served=spaces.Discrete(beams),
        )
        for name in motion:
            self.single_observation_space[name] = spaces.Box(-_LARGEST, _LARGEST, (3,))
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.stepper: Stepper | None = None

    def _open(self, seed: int) -> None:
        self.scenario = self.scenario.model_copy(update={"seed": seed})
        self.source, self.next_episode = self.scenario.open(), 0
        is_model = "episodes" in self.scenario.channel.reads
        self.episodes = np.inf if is_model else self.source.info.episodes
        if not 1 <= self.num_envs <= self.episodes:
            raise InputError(f"num_envs must be from 1 to {self.episodes}, not {self.num_envs}")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if options:
            raise InputError(f"reset takes no options, but was given {', '.join(options)}")
        if seed is not None or self.stepper is None:
            self._open(int(self.np_random.integers(2**63)) if seed is None else seed)
        first = self.next_episode if self.next_episode + self.num_envs <= self.episodes else 0
        self.next_episode = first + self.num_envs
        self.stepper = Stepper(self.scenario, self.source, range(first, self.next_episode))
        return deepcopy(self.stepper.seen), {}

    def step(self, actions: Any) -> tuple[Observation, Floats, Bools, Bools, dict[str, Any]]:
        if self.stepper is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        never = np.zeros(self.num_envs, dtype=bool)
        if self.stepper.finished:
            return self.reset()[0], np.zeros(self.num_envs), never, never.copy(), {}
        if np.asarray(actions) not in self.action_space:
            raise InputError(f"the action {actions!r:.60} is not in {self.single_action_space}")
        chosen = np.array(actions, dtype=np.int64).reshape(self.num_envs, -1)
        serve, probes = (None, chosen) if chosen.shape[1] == 1 else (chosen[:, 0], chosen[:, 1:])
        repeated = np.tril(probes[:, :, None] == probes[:, None], -1).any(axis=-1)
        unspent = repeated | (probes == self.plan.layout.count)
        sums = self.stepper.step(serve, np.where(unspent, -1, probes))
        total_db = -sums["loss_db"] if self.reward == "loss" else sums["snr_db"]
        rewards = total_db * self.plan.info.sample_s / self.plan.period_s
        info: dict[str, Any] = {}
        if self.stepper.finished:
            info = _final_info(self.stepper.summaries())
        return deepcopy(self.stepper.seen), rewards, never, never | self.stepper.finished, info


def _final_info(summaries: list[Record]) -> dict[str, Any]:
    """A vector environment's info: an array for each key, and under `_key` who has that key."""
    figures: dict[str, Any] = {}
    for name in summaries[0]:
        figures[name] = np.array([summary[name] for summary in summaries], dtype=float)
        figures[f"_{name}"] = np.ones(len(summaries), dtype=bool)
    return {"summary": figures, "_summary": np.ones(len(summaries), dtype=bool)}


class BeamEnv(gymnasium.Env[Observation, Any]):
    """One episode of one user; see `BeamVectorEnv`. The last step's info holds the `summary`."""

    def __init__(
        self,
        scenario: ScenarioLike = None,
        overrides: Mapping[str, Any] | None = None,
        reward: Literal["loss", "snr"] = "loss",
        render_mode: None = None,
    ) -> None:
        batch = BeamVectorEnv(1, scenario, overrides, reward, render_mode)
        self.action_space = batch.single_action_space
        self.observation_space = batch.single_observation_space
        self.batch, self.is_over = DictInfoToList(batch), False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        seen, infos = self.batch.reset(seed=seed, options=options)
        self.is_over = False
        return {name: value[0] for name, value in seen.items()}, infos[0]

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self.is_over:
            raise gymnasium.error.ResetNeeded("the episode is over; call reset")
        seen, rewards, _, truncated, infos = self.batch.step([action])
        observation = {name: value[0] for name, value in seen.items()}
        self.is_over = bool(truncated[0])
        return observation, float(rewards[0]), False, self.is_over, infos[0]


gymnasium.register(
    "beamsim/Beams-v0",
    entry_point=f"{__name__}:BeamEnv",
    vector_entry_point=f"{__name__}:BeamVectorEnv",
)
