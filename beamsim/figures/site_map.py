"""A site from above: the best beam at each place, and its SNR."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from beamsim.arrays import Floats, Ints
from beamsim.figures.coverage import label_regions


def site_map(x_m: Floats, y_m: Floats, beam: Ints, snr_db: Floats, tracks_m: Floats) -> Figure:
    """`beam` and `snr_db` are `[x, y]`, and tracks `[user, time, 3]`. +x points up the page."""
    aspect = np.ptp(np.append(x_m, 0)) / np.ptp(np.append(y_m, 0))
    if aspect < 0.6:  # a wide site: one map above the other
        figure = Figure(figsize=(9, 1.8 + 15 * max(aspect, 0.1)), dpi=130, layout="compressed")
        beams, levels = figure.subplots(2, 1)
    else:
        figure = Figure(figsize=(11, 1.2 + 4.4 * min(aspect, 1.5)), dpi=130, layout="compressed")
        beams, levels = figure.subplots(1, 2)
    rank = np.unique(beam, return_inverse=True)[1].reshape(beam.shape)
    colours = colormaps["tab20"](rank * 7 % 20)  # in strides, so that neighbours differ
    beams.pcolormesh(y_m, x_m, colours, rasterized=True)
    label_regions(beams, y_m, x_m, beam)
    beams.set_title("The best beam at each place")
    image = levels.pcolormesh(y_m, x_m, snr_db, rasterized=True)
    figure.colorbar(image, label="Mean SNR (dB)")
    levels.plot(tracks_m[..., 1].T, tracks_m[..., 0].T, color="white", linewidth=0.7)
    levels.plot(tracks_m[:, 0, 1], tracks_m[:, 0, 0], "o", color="white", mec="black", ms=4)
    levels.set_title("Its SNR, and users' tracks")
    for ax in (beams, levels):
        ax.plot(0, 0, "k^", clip_on=False)
        ax.annotate("base station", (0, 0), (7, 3), textcoords="offset points", size=8)
        ax.set(xlabel="y (m)", ylabel="x (m)", aspect="equal")
        ax.invert_xaxis()
    return figure
