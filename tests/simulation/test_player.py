import itertools

import pytest

import beamsim
from beamsim.results.records import summarise
from beamsim.simulation.job import Job
from beamsim.simulation.player import Player, with_best_beams

NR = {"procedure": "nr", "session_s": 0.2, "idle_s": 0.05, "scheduler": "proportional-fair"}


@pytest.mark.parametrize("probing", [{}, NR], ids=["simple", "nr"])
def test_pausing_after_every_report_changes_no_metric(probing):
    scenario = {"episodes": 2, "duration_s": 0.5, "warmup_s": 0.1, "probing": probing}
    job = Job.of(beamsim.load_scenario(scenario, controllers=["random"]))
    (plan,) = job.plans
    episodes = range(2)
    blocks = with_best_beams(job.source.blocks(episodes, 30), plan.info, len(episodes))
    first = next(blocks)
    player = Player(plan, episodes, first[0], job.evaluation)
    reports = []
    hand_over = player.cell.guard.observe

    def observe(report, time_s):
        reports.append(report)
        hand_over(report, time_s)

    player.cell.guard.observe = observe
    pauses = 0
    for block, best in itertools.chain([first], blocks):
        player.start_block(block, best)
        player.advance(pause=lambda: bool(reports))
        while player.paused:
            pauses += 1
            reports.clear()
            player.advance(pause=lambda: bool(reports))

    assert pauses >= 24
    assert summarise(player.scorer.finish(), plan) == summarise(job.run()[0], plan)
