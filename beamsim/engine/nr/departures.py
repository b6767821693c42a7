"""Settings that NR does not allow. They run, for those who ask "what if", and results name them."""

from collections.abc import Iterator

from beamsim.engine.nr.failure import LEAST_CHECK_MS
from beamsim.engine.nr.plan import NrPlan
from beamsim.engine.nr.settings import NrProbing

MOST_PROBES = 64  # in a resource set (TS 38.214, 5.2.1.4.3)
MOST_REPORTED = 4

# FR1, FR2-1 and FR2-2: the carriers in GHz, and the subcarrier spacings of their data in kHz.
_RANGES = ((0.41, 7.125, (15, 30, 60)), (24.25, 52.6, (60, 120)), (52.6, 71.0, (120, 480, 960)))
_FAILURE_CHOICES = {  # TS 38.331
    "failure_count": (1, 2, 3, 4, 5, 6, 8, 10),
    "failure_timer_periods": (1, 2, 3, 4, 5, 6, 8, 10),
    "recovery_timer_ms": (10, 20, 40, 60, 80, 100, 150, 200),
    "link_failure_ms": (0, 50, 100, 200, 500, 1000, 2000, 4000, 6000),
}


def departures(plan: NrPlan) -> list[str]:
    """Each setting in use that the standard does not allow, in words."""
    found = list(_of_carrier(plan.probing, plan.info.carrier_ghz))
    found += _of_reports(plan)
    if plan.probing.beam_failure:
        found += _of_failure(plan.probing)
    return found


def _listed(choices: tuple[int, ...]) -> str:
    return f"{', '.join(map(str, choices[:-1]))} or {choices[-1]}"


def _of_carrier(probing: NrProbing, carrier_ghz: float | None) -> Iterator[str]:
    spacing = f"subcarrier_khz = {probing.subcarrier_khz}"
    if carrier_ghz is None:
        if not any(probing.subcarrier_khz in allowed for _, _, allowed in _RANGES):
            yield f"{spacing} (NR sends no data at it)"
        return
    allowed = next((khz for low, high, khz in _RANGES if low <= carrier_ghz <= high), None)
    if allowed is None:
        yield f"a carrier of {carrier_ghz:g} GHz (in neither FR1 nor FR2)"
    elif probing.subcarrier_khz not in allowed:
        yield f"{spacing} at {carrier_ghz:g} GHz (NR has {_listed(allowed)})"
    elif probing.subcarrier_khz == 15 and carrier_ghz <= 3 and (probing.ssb_beams or 0) > 4:
        yield f"{probing.ssb_beams} SSBs at {carrier_ghz:g} GHz and 15 kHz (NR has up to 4)"


def _of_reports(plan: NrPlan) -> Iterator[str]:
    probing = plan.probing
    probes = min(plan.budget, probing.beams)
    if probes > MOST_PROBES:
        yield f"{probes} probes a round (NR has up to {MOST_PROBES} in a set)"
    swept = 0 if plan.swept is None else len(plan.swept)
    if probing.report_beams == "all" and max(probes, swept) > MOST_REPORTED:
        yield f"report_beams = all (NR names up to {MOST_REPORTED})"


def _of_failure(probing: NrProbing) -> Iterator[str]:
    for key, choices in _FAILURE_CHOICES.items():
        if (value := getattr(probing, key)) not in choices:
            yield f"{key} = {value:g} (NR has {_listed(choices)})"
    if (period_ms := probing.failure_period_ms) and period_ms < LEAST_CHECK_MS:
        yield f"failure_period_ms = {period_ms:g} (NR has at least {LEAST_CHECK_MS})"
