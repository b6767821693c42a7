"""A codebook's coverage: the best beam and its gain in each direction, and a cut through them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from beamsim.antenna.codebook import Codebook
from beamsim.antenna.geometry import direction
from beamsim.arrays import Floats, Ints
from beamsim.figures.style import axes

_RANGE_DB = 30
_MOST_LABELS = 80
_MAIN_LOBE_DB = 1.5  # a beam is numbered only where it is this close to its own peak


def label_regions(ax: Axes, across: Floats, up: Floats, beam: Ints) -> None:
    """Write each beam's number deep inside its region of `beam[up, across]`; −1 is no beam."""
    from scipy.ndimage import distance_transform_edt

    numbers, sizes = np.unique(beam[beam >= 0], return_counts=True)
    for number in numbers[np.argsort(-sizes)[:_MOST_LABELS]]:
        depth = distance_transform_edt(np.pad(beam == number, 1))[1:-1, 1:-1]
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        if depth.max() >= np.sqrt(beam.size) / 100:
            box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.8}
            ax.text(
                float(across[column]),
                float(up[row]),
                number,
                ha="center",
                va="center",
                size=7,
                bbox=box,
            )


def coverage(codebook: Codebook) -> Figure:
    """The half space in front of the array, in its own frame."""
    azimuth_deg = np.linspace(-90, 90, 361)
    zenith_deg = np.linspace(0, 180, 361)
    servable = codebook.layout.servable

    def cut_db(zenith: float) -> Floats:
        towards = direction(np.radians(np.array(zenith)), np.radians(azimuth_deg))
        return 20 * np.log10(np.abs(codebook.response(towards.astype(np.float32))) + 1e-10)

    best_rows = []
    gain_rows = []
    for zenith in zenith_deg:
        servable_db = np.where(servable, cut_db(zenith), -np.inf)
        best_rows.append(servable_db.argmax(axis=1))
        gain_rows.append(servable_db.max(axis=1))
    best = np.array(best_rows)  # [zenith, azimuth]
    gain_db = np.array(gain_rows)
    row = gain_db.max(axis=1).argmax()
    peak_db = gain_db.max()

    figure = Figure(figsize=(11, 4.6), dpi=130, layout="constrained")
    left, right = figure.subplots(1, 2)
    edge = np.diff(best, axis=0, append=best[-1:]) != 0
    edge |= np.diff(best, axis=1, append=best[:, -1:]) != 0
    image = left.imshow(
        np.ma.masked_where(edge, gain_db), extent=(-90, 90, 180, 0), vmin=peak_db - _RANGE_DB
    )
    own_peak_db = np.full(len(servable), -np.inf)
    np.maximum.at(own_peak_db, best, gain_db)
    main_lobe = gain_db > own_peak_db[best] - _MAIN_LOBE_DB
    label_regions(left, azimuth_deg, zenith_deg, np.where(main_lobe, best, -1))
    left.set(xlabel="Azimuth (°)", ylabel="Zenith (°)", title="The best beam in each direction")
    figure.colorbar(image, label="Its gain (dBi)")

    levels_db = cut_db(zenith_deg[row])
    axes(right).plot(azimuth_deg, levels_db[:, np.unique(best[row])], linewidth=1)
    if codebook.layout.parent is not None:
        parents = np.unique(codebook.layout.parent[best[row]])
        lines = right.plot(azimuth_deg, levels_db[:, parents], "k--", linewidth=1)
        right.legend(lines[:1], ["wide beams"], frameon=False)
    right.set(xlabel="Azimuth (°)", ylabel="Gain (dBi)", xlim=(-90, 90))
    right.set(
        ylim=(peak_db - _RANGE_DB, peak_db + 2), title=f"Beams at zenith {zenith_deg[row]:g}°"
    )
    return figure
