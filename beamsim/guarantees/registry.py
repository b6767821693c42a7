"""The cases by name. To add one, write its class and list it."""

from beamsim.guarantees import bandits, convex, estimation, experts
from beamsim.guarantees.case import Case

CASES: dict[str, type[Case]] = {
    "gaussian-arms": bandits.GaussianArms,
    "one-good-arm": bandits.OneGoodArm,
    "lai-robbins": bandits.LaiRobbins,
    "switching-1": bandits.Switching1,
    "switching-2": bandits.Switching2,
    "coin-flips": experts.CoinFlips,
    "one-good-expert": experts.OneGoodExpert,
    "lower-bound": experts.LowerBound,
    "deterministic": experts.Deterministic,
    "drift": experts.Drift,
    "forecasting": convex.Forecasting,
    "investment": convex.Investment,
    "svm": convex.Svm,
    "tracking": convex.Tracking,
    "estimation": estimation.Estimation,
    "variation": estimation.Variation,
}
