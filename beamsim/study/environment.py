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

from beamsim.arrays import Bools, Floats, Ints
from beamsim.engine.plan import Plan
from beamsim.errors import InputError
from beamsim.results.records import Record
from beamsim.scenario.loading import ScenarioLike, load_scenario
from beamsim.settings import choose, normalised
from beamsim.simulation.stepper import Stepper, agent_plan

Observation = dict[str, Any]
_LARGEST = 1e9  # Gymnasium's checker warns of infinite bounds


class BeamVectorEnv(VectorEnv[Observation, Any, Any]):
    """A Gymnasium vector environment: several episodes of one user, stepped together.

    Actions, observations and rewards are those of `BeamEnv`, with a first axis of `num_envs`.
    `reset(seed=s)` starts from episode 0 of seed s, and each later reset takes the next episodes.
    The step after the last resets by itself.

    Args:
        num_envs: The number of independent episodes. A trace must have at least as many.
        scenario, overrides, reward, render_mode: As for `BeamEnv`.

    Example:
        >>> import beamsim
        >>> envs = beamsim.BeamVectorEnv(3, overrides={"duration_s": 1, "probing.beams": 2})
        >>> observation, info = envs.reset(seed=1)
        >>> observation, rewards, _, truncated, info = envs.step([[35, 27, 35]] * 3)
        >>> observation["level_db"].shape, rewards.shape
        ((3, 64), (3,))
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
        self.plan = agent_plan(self.scenario, self.source)
        self.single_action_space = _action_space(self.plan)
        self.single_observation_space = _observation_space(self.plan)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.stepper: Stepper | None = None

    def _open(self, seed: int) -> None:
        self.scenario = self.scenario.model_copy(update={"seed": seed})
        self.source = self.scenario.open()
        self.next_episode = 0
        self.episodes = self.source.info.episodes if self.source.info.is_recording else np.inf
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
        if self.next_episode + self.num_envs > self.episodes:  # a trace starts over
            self.next_episode = 0
        first = self.next_episode
        self.next_episode = first + self.num_envs
        self.stepper = Stepper(self.scenario, self.source, range(first, self.next_episode))
        return deepcopy(self.stepper.seen), {}

    def step(self, actions: Any) -> tuple[Observation, Floats, Bools, Bools, dict[str, Any]]:
        if self.stepper is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        terminated = np.zeros(self.num_envs, dtype=bool)  # episodes only ever run out of time
        if self.stepper.finished:
            observation, _ = self.reset()
            return observation, np.zeros(self.num_envs), terminated, terminated.copy(), {}
        if np.asarray(actions) not in self.action_space:
            raise InputError(f"the action {actions!r:.60} is not in {self.single_action_space}")
        chosen = np.array(actions, dtype=np.int64).reshape(self.num_envs, -1)
        if self.plan.probing.serve == "probed":
            serve = None
            probes = chosen
        else:
            serve = chosen[:, 0]
            probes = chosen[:, 1:]
        sums = self.stepper.step(serve, _with_unspent(probes, self.plan.layout.count))
        total_db = -sums["loss_db"] if self.reward == "loss" else sums["snr_db"]
        rewards = total_db * self.plan.info.sample_s / self.plan.period_s
        info: dict[str, Any] = {}
        if self.stepper.finished:
            info = _final_info(self.stepper.summaries())
        truncated = np.full(self.num_envs, self.stepper.finished)
        return deepcopy(self.stepper.seen), rewards, terminated, truncated, info


def _action_space(plan: Plan) -> spaces.Space[Any]:
    beams = plan.layout.count
    if plan.probing.serve == "probed":
        return spaces.Discrete(beams)
    return spaces.MultiDiscrete([beams] + [beams + 1] * plan.budget)


def _observation_space(plan: Plan) -> spaces.Dict:
    beams = plan.layout.count
    space = spaces.Dict(
        heard=spaces.MultiBinary(beams),
        level_db=spaces.Box(-_LARGEST, _LARGEST, (beams,)),
        age_s=spaces.Box(0, _LARGEST, (beams,)),
        served=spaces.Discrete(beams),
    )
    if plan.info.has_position:
        space["position_m"] = spaces.Box(-_LARGEST, _LARGEST, (3,))
        space["velocity_mps"] = spaces.Box(-_LARGEST, _LARGEST, (3,))
    return space


def _with_unspent(probes: Ints, beams: int) -> Ints:
    """Probes `[episode, probe]` with -1 for any that repeats an earlier one, or names no beam."""
    is_equal = probes[:, :, None] == probes[:, None]
    is_repeat = np.tril(is_equal, -1).any(axis=-1)
    return np.where(is_repeat | (probes == beams), -1, probes)


def _final_info(summaries: list[Record]) -> dict[str, Any]:
    """A vector environment's info: an array for each key, and under `_key` who has that key."""
    metrics: dict[str, Any] = {}
    for name in summaries[0]:
        metrics[name] = np.array([summary[name] for summary in summaries], dtype=float)
        metrics[f"_{name}"] = np.ones(len(summaries), dtype=bool)
    return {"summary": metrics, "_summary": np.ones(len(summaries), dtype=bool)}


class BeamEnv(gymnasium.Env[Observation, Any]):
    """A Gymnasium environment in which an agent manages one user's beams.

    It needs the extra `gym`. A step runs from one report to the next.

    The action is `[1 + probing.beams]` integers: the beam
    to serve and then the beams to probe, where the beam count itself leaves a probe unspent. With
    `serve = "probed"` it is just the one beam. An observation holds, as `[beam]`, whether each was
    `heard`, its latest `level_db` and that reading's `age_s`; the `served` beam; and, where known,
    `position_m` and `velocity_mps` as `[3]`. The last step's info holds the episode's `summary`.

    `reset(seed=s)` plays episode 0 of seed s, and later resets the next episodes. A first reset
    with no seed draws one.

    Args:
        scenario: As for `run`. Its controllers and its seed are not used.
        overrides: Dotted keys to set last.
        reward: `"loss"` for minus `loss_db`, or `"snr"` for `snr_db`. Either is in dB, summed over
            the samples of the step and divided by the samples in a probing period.
        render_mode: Must be None, since it draws nothing.

    Example:
        >>> import beamsim
        >>> env = beamsim.BeamEnv(overrides={"duration_s": 1, "probing.beams": 2})
        >>> observation, info = env.reset(seed=1)
        >>> observation, reward, _, truncated, info = env.step([35, 27, 43])  # serve 35, probe two
        >>> observation["heard"].nonzero()[0].tolist()
        [27, 43]
    """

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
        self.batch = DictInfoToList(batch)
        self.is_over = False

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
