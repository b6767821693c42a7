"""The statistics that show at a glance whether a trace was read rightly."""

from typing import Any

import numpy as np

from beamsim.traces.playback import TraceSource

_BLOCK_VALUES = 2**21


def summarise(source: TraceSource) -> dict[str, Any]:
    """Sizes and levels, from one pass over the trace. Means are of dB, over all links and rows.

    `gap_db` is what the best single beam loses to each row's best, and `best_beam_lasts_s` is the
    time played, divided by the number of unbroken stretches in which one beam is the best.
    """
    info = source.info
    time_axis = source.time_axis
    beams = info.layout.count
    servable = info.layout.servable
    sum_db = np.zeros(beams)
    best_db = 0.0
    lowest_db = np.inf
    unheard = 0
    stretches = 0
    played_s = 0.0
    block_samples = max(1, _BLOCK_VALUES // (info.users * beams))
    for episode in range(info.episodes):
        last_best = np.full((info.users, 1), -1)
        pass_id = None
        for block in source.blocks(range(episode, episode + 1), block_samples):
            level_db = block.mean_snr_db[0]
            missing = np.isnan(level_db)
            best = np.where(missing | ~servable, -np.inf, level_db).argmax(axis=2)
            if block.unheard_db is not None:
                level_db = np.where(missing, block.unheard_db, level_db)
            sum_db += level_db.sum(axis=(0, 1), dtype=float)
            best_db += np.take_along_axis(level_db, best[..., None], axis=2).sum(dtype=float)
            lowest_db = min(lowest_db, float(level_db.min()))
            unheard += int(missing.sum())
            previous = last_best if block.pass_id == pass_id else -1
            stretches += int(np.count_nonzero(np.diff(best, prepend=previous)))
            played_s += info.users * (block.end_s - block.time_s[0])
            last_best = best[:, -1:]
            pass_id = block.pass_id
    rows = info.episodes * info.users * info.samples
    fixed = int(np.where(servable, sum_db, -np.inf).argmax())
    return {
        "rows": info.samples,
        "beams": beams,
        "episodes": info.episodes,
        "users": info.users,
        "sample_ms": info.sample_s * 1e3,
        "even": time_axis.even,
        "passes": len(time_axis.starts),
        "missing": unheard,
        "has_position": info.has_position,
        "calibrated": info.calibrated,
        "lowest_db": lowest_db,
        "best_db": float(best_db / rows),
        "fixed_beam": fixed,
        "gap_db": float((best_db - sum_db[fixed]) / rows),
        "best_beam_lasts_s": float(played_s / stretches),
    }
