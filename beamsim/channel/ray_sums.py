"""The compiled sums over rays behind `Radio.levels`, whose module gives the formula.

Both add to `out[link, sample, receive beam, transmit beam]`. `field` is real, `[link, update, ray,
transmit beam]`, and `weight` is `[link, update, receive beam, port, ray]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from beamsim.arrays import Complexes, Floats, Ints, kernel


@kernel
def _pick(array: NDArray[Any], link: int, update: int) -> NDArray[Any]:
    """`array[link, update]`, where either axis may have length 1."""
    return array[min(link, array.shape[0] - 1), min(update, array.shape[1] - 1)]


@kernel
def _share(sides: int, side: int, sample: int, every: int) -> np.float32:
    """The weight in a sample of the update before it (side 0) or after it (side 1)."""
    if sides == 1:
        return np.float32(1)
    return np.float32((sample if side else every - sample) / every)


@kernel
def add_mean(
    out: Floats, every: int, field: Floats, weight: Complexes, cluster: Ints, gain: Floats
) -> None:
    """Add up the rays' powers, cluster by cluster."""
    links, samples, receive, beams = out.shape
    sides = 2 if every > 1 and max(field.shape[1], weight.shape[1]) > 1 else 1
    power = np.empty((gain.shape[2], receive, beams), np.float32)
    for link in range(links):
        gains = gain[min(link, len(gain) - 1)]
        for update in range(samples // every + sides - 1):
            if update == 0 or max(field.shape[1], weight.shape[1]) > 1:
                fields = _pick(field, link, update)
                weights = _pick(weight, link, update)
                power[:] = 0
                for rx in range(receive):
                    for ray in range(len(cluster)):
                        scale = np.float32(0)
                        group = cluster[ray]
                        for port in range(weights.shape[1]):
                            w = weights[rx, port, ray]
                            scale += w.real * w.real + w.imag * w.imag
                        for beam in range(beams if scale else 0):
                            power[group, rx, beam] += scale * fields[ray, beam] * fields[ray, beam]
            for side in range(sides):
                first = (update - side) * every
                for sample in range(max(first, 0), min(first + every, samples)):
                    share = _share(sides, side, sample - first, every)
                    for group in range(len(power)):
                        scale = share * gains[sample, group]
                        for rx in range(receive):
                            for beam in range(beams):
                                out[link, sample, rx, beam] += scale * power[group, rx, beam]


@kernel
def add_taps(
    out: Floats,
    every: int,
    field: Floats,
    weight: Complexes,
    start: Complexes,
    step: Complexes,
    tap: Ints,
    order: Ints,
    cluster: Ints,
    fading: Complexes,
) -> None:
    """Add up the taps' powers. A tap is one real matrix product over all an update's samples."""
    links, samples, receive, beams = out.shape
    count = len(cluster)
    sides = 2 if every > 1 and max(field.shape[1], weight.shape[1], tap.shape[1]) > 1 else 1
    early = (sides - 1) * (every - 1)  # the samples before an update that it has a share in
    span = early + every
    live = np.empty(count, np.int64)
    tap_field = np.empty((count, beams), np.float32)
    state = np.empty((4, count), np.float32)
    store = np.empty(2 * span * count, np.float32)
    summed = np.empty((2 * span, beams), np.float32)
    for link in range(links):
        faded = fading[min(link, len(fading) - 1)]
        for update in range(samples // every + sides - 1):
            first = update * every - early
            low = max(-first, 0)
            high = min(span, samples - first)
            fields = _pick(field, link, update)
            weights = _pick(weight, link, update)
            taps = _pick(tap, link, update)
            ordered = _pick(order, link, update)
            starts = _pick(start, link, update)
            steps = _pick(step, link, update)
            steps_before = _pick(step, link, max(update - 1, 0))
            n = 0
            for place in range(count):
                ray = ordered[place]
                if _carries(weights, ray):
                    live[n] = ray
                    for beam in range(beams):
                        tap_field[n, beam] = fields[ray, beam]
                    n += 1
                if n == 0 or (place + 1 < count and taps[ordered[place + 1]] == taps[ray]):
                    continue
                waves = store[: 2 * span * n].reshape(2 * span, n)
                for rx in range(receive):
                    for port in range(weights.shape[1]):
                        for k in range(n):
                            z = weights[rx, port, live[k]] * starts[live[k]]
                            waves[2 * early, k] = z.real
                            waves[2 * early + 1, k] = z.imag
                        _spin(waves, state, steps, live, early, span, 1)
                        _spin(waves, state, steps_before, live, early, -1, -1)
                        if len(faded):
                            _fade(waves, faded, first, low, high, cluster, live)
                        np.dot(waves, tap_field[:n], summed)
                        for t in range(low, high):
                            share = np.float32(1 - (sides - 1) * abs(t - early) / every)
                            sample = np.uint64(first + t)  # unsigned, so that the loop vectorises
                            for beam in range(beams):
                                re = summed[2 * t, beam]
                                im = summed[2 * t + 1, beam]
                                out[link, sample, rx, beam] += share * (re * re + im * im)
                n = 0


@kernel
def _carries(weights: Complexes, ray: int) -> bool:
    for rx in range(weights.shape[0]):
        for port in range(weights.shape[1]):
            if weights[rx, port, ray] != 0:
                return True
    return False


@kernel
def _spin(
    waves: Floats, state: Floats, steps: Complexes, live: Ints, now: int, stop: int, way: int
) -> None:
    """Turn the rays on (`way` 1) or back (−1) from sample `now`; sample t is rows 2t and 2t + 1."""
    for k in range(waves.shape[1]):
        state[0, k] = waves[2 * now, k]
        state[1, k] = waves[2 * now + 1, k]
        state[2, k] = steps[live[k]].real
        state[3, k] = np.float32(way) * steps[live[k]].imag
    for t in range(now + way, stop, way):
        for k in range(waves.shape[1]):
            re = state[0, k]
            im = state[1, k]
            re, im = re * state[2, k] - im * state[3, k], re * state[3, k] + im * state[2, k]
            state[0, k] = re
            state[1, k] = im
            waves[2 * t, k] = re
            waves[2 * t + 1, k] = im


@kernel
def _fade(
    waves: Floats, fading: Complexes, first: int, low: int, high: int, cluster: Ints, live: Ints
) -> None:
    for t in range(low, high):
        for k in range(waves.shape[1]):
            z = fading[first + t, cluster[live[k]]]
            re = waves[2 * t, k]
            im = waves[2 * t + 1, k]
            waves[2 * t, k] = re * z.real - im * z.imag
            waves[2 * t + 1, k] = re * z.imag + im * z.real
