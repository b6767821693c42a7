"""Check the channel models against references, and rewrite the results in docs/validation.md.

The checks are the tests' own, at full size, and one more that is too slow for a test.
"""

import re
import sys
import tempfile
from pathlib import Path

import beamsim

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.channel.tr38901 import validation_checks as checks  # noqa: E402


def update_step():
    """Another step gives other fades, so this needs a long run to tell a bias from chance."""
    for kind in ("drift", "umi", "uma", "inh"):
        step_m = checks.open_source({"kind": kind}).model.defaults().update_m
        loss_db = []
        for update_m in (step_m, step_m / 2):
            with tempfile.TemporaryDirectory() as folder:
                result = beamsim.run(
                    {"duration_s": 10, "channel": {"kind": kind, "update_m": update_m}},
                    output=Path(folder) / "run.h5",
                    controllers=["exhaustive"],
                    plot=False,
                    progress=False,
                )
            loss_db.append(result.records[0]["loss_db"])
        what = f"`{kind}`: the loss of `exhaustive` ({loss_db[0]:.2f} dB) when `update_m` is halved"
        yield what, abs(loss_db[0] - loss_db[1]), 0.05, "dB"


def main():
    from matplotlib.figure import Figure

    from beamsim.figures.style import axes

    figure = Figure(figsize=(10, 7), dpi=110, layout="constrained")
    panels = [axes(ax) for ax in figure.subplots(2, 2).flat]
    results = [
        checks.formulas(),
        checks.cdl_beam_power(panels[0]),
        checks.cdl_autocorrelation(panels[1]),
        checks.long_run_mean(),
        checks.large_scale_parameters(panels[2]),
        checks.ray_spreads(),
        checks.umi_beam_quantiles(panels[3]),
        checks.line_of_sight(),
        update_step(),
    ]
    lines = ["| Comparison | Worst gap | Limit |", "|---|---|---|"]
    failed = False
    for check in results:
        for what, gap, limit, unit in check:
            failed |= not gap <= limit
            lines.append(f"| {what} | {gap:.2g} {unit} | {limit:g} {unit} |".replace("  |", " |"))
            print(lines[-1], flush=True)
    for ax in panels:
        ax.legend(frameon=False, fontsize=8)
    figure.savefig(ROOT / "docs/img/validation.png")
    page = ROOT / "docs/validation.md"
    table = re.compile(r"\| Comparison \|.*\n(\|.*\n)*")
    text = table.sub(lambda _: "\n".join(lines) + "\n", page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")
    raise SystemExit("A gap is past its limit." if failed else 0)


if __name__ == "__main__":
    main()
