"""Valid scenarios drawn by seed, across channels, arrays, procedures and report limits."""

import random

ARRAYS = ((8, 8), (4, 8), (4, 4), (1, 16), (1, 32), (2, 16))


def draw_world(rng):
    """The channel, the antennas and the users."""
    rows, columns = rng.choice(ARRAYS)
    codebook = {"kind": "dft"}
    if rng.random() < 0.5:
        codebook = {"kind": "sector", "columns": rng.choice((8, 16)), "rows": min(rows, 2)}
        codebook["zenith_deg"] = [95, 120]
    elif rows == 1 and rng.random() < 0.4:
        codebook["oversampling"] = 2
    kind = rng.choice(("drift", "drift", "drift", "umi", "uma", "inh", "cdl"))
    channel = {"kind": kind}
    users = {"count": 2, "speed_mps": rng.choice((0, 1, 3, 10, 20, 35, 70))}
    if kind == "inh":
        users["speed_mps"] = rng.choice((0.5, 1, 2))
    if kind in ("umi", "uma", "inh"):
        channel["update_m"] = 1.0
    if kind == "cdl" or rng.random() < 0.25:
        channel["blockage"] = {"kind": "on-off"}
    if rows * columns <= 32 and rng.random() < 0.2:
        users |= {
            "antenna": {"columns": rng.choice((2, 4))},
            "rotation_deg_s": rng.choice((0, 45, 180, 360)),
        }
    station = {"rows": rows, "columns": columns}
    return {"base_station": station, "codebook": codebook, "channel": channel, "users": users}


def draw_probing(rng):
    """The procedure, its pace and its limits."""
    probing = {
        "beams": rng.choice((1, 2, 4, 4, 8, 16)),
        "period_ms": rng.choice((10, 20, 20, 40, 80)),
        "report_delay_ms": rng.choice((0, 5, 5, 20)),
        "noise_db": rng.choice((0.5, 1, 1, 2, 3)),
    }
    if rng.random() < 0.5:
        probing |= {
            "procedure": "nr",
            "report_beams": rng.choice((1, 2, 4)),
            "ssb_period_ms": rng.choice((20, 40, 80)),
            "data_feedback": rng.random() < 0.3,
        }
    return probing


def draw_scenario(seed, episodes=8, duration_s=4):
    """A whole scenario, without controllers."""
    rng = random.Random(seed)
    scenario = draw_world(rng) | {"probing": draw_probing(rng)}
    if "procedure" in scenario["probing"]:
        ssbs = rng.choice(("every beam", "eight beams", "wide beams", "none"))
        if ssbs == "wide beams":
            scenario["codebook"]["wide_columns"] = 4
        elif ssbs != "every beam":
            scenario["probing"]["ssb_beams"] = 8 if ssbs == "eight beams" else 0
    return scenario | {"seed": seed, "episodes": episodes, "duration_s": duration_s}


def improvements(scenario, rng):
    """For each way in which the scenario could tell a controller more, the probing keys to set."""
    probing = scenario["probing"]
    better = {
        "more probes": {"beams": probing["beams"] * rng.choice((2, 4))},
        "more rounds": {"period_ms": probing["period_ms"] / 2},
    }
    if probing["report_delay_ms"]:
        better["less delay"] = {"report_delay_ms": probing["report_delay_ms"] // 4}
    if "procedure" in probing:
        fuller = [count for count in (2, 3, 4) if count > probing["report_beams"]]
        better["fuller reports"] = {"report_beams": rng.choice([*fuller, "all"])}
        if probing.get("ssb_beams") != 0:
            better["more bursts"] = {"ssb_period_ms": probing["ssb_period_ms"] // 2}
        if probing.get("ssb_beams") == 8 and scenario["codebook"].get("columns") != 8:
            better["more SSBs"] = {"ssb_beams": rng.choice((12, 16))}
        if not probing["data_feedback"]:
            better["data feedback"] = {"data_feedback": True}
    return better
