"""Every name, key, command and option of the released manual still works. These lists only grow."""

import inspect
import pkgutil

import pytest
import typer

import beamsim
from beamsim.antenna.array import BaseStation
from beamsim.channel.blockage.registry import BLOCKAGES
from beamsim.channel.registry import CHANNELS
from beamsim.cli import app
from beamsim.codebooks.registry import CODEBOOKS
from beamsim.engine.procedures import PROCEDURES
from beamsim.guarantees.registry import CASES
from beamsim.mobility.device import Device
from beamsim.mobility.users import Users
from beamsim.study.settings import SweepSettings

NAMES = {
    "beamsim": """
        BeamEnv BeamVectorEnv Context ControllerError InputError Report Result Scenario Setup
        Study catalogue check compare export import_trace load load_scenario plot_beams
        plot_best plot_codebook plot_differences plot_episodes plot_frontier plot_heat plot_map
        plot_ranking plot_regret plot_snr plot_sweep plot_timeline replay report run score sweep
        theory tune
    """,
    "beamsim.learning": """
        AnytimeHedge Ball Box ChangeTally ContinuousWeights DiscountTally Exp3 Exp3S
        GradientDescent Hedge LinUCB Lms OnlineSvm PolyakAveraging RestartTally RestartedHedge
        Rexp3 RobbinsMonro Simplex Tally WindowHedge WindowTally bandit_regret best
        best_rebalanced beta_draw bounds dynamic_regret epsilon_greedy expert_regret
        explore_first forecast gaussian_draw hinge_loss invest kl_ucb lead log_loss path_length
        static_regret top_k tuning ucb universal_portfolio variation vote with_bias
    """,
    "beamsim.learning.bounds": """
        hedge cautious_hedge anytime_hedge exp_concave forecasting investment randomized_play
        continuous_weights universal_portfolio gradient_descent restarted_hedge
        robbins_monro_mse polyak_mse lms_excess_mse ucb1 lai_robbins exp3 exp3s rexp3
    """,
    "beamsim.learning.tuning": "hedge_eta cautious_eta hedge_batch rexp3_batch",
    "beamsim.Result": "compare figure_path load path records summary unswept",
    "beamsim.Study": """
        answers compare differences figure_path load over page_path path read records summary
        trials within_db
    """,
    "beamsim.Setup": """
        budget delay_s episodes floor_db has_position layout period_s rounds scale_db
        serves_probe shape streams sweep_s swept users
    """,
    "beamsim.Context": "position_m velocity_mps",
    "beamsim.Report": "beams context level_db levels measured_at_s weaker",
    "beamsim.streams.Streams": "beta child normal normal_at uniform uniform_at",
}
ARGUMENTS = {
    "BeamEnv": "scenario overrides reward",
    "BeamVectorEnv": "num_envs scenario overrides reward",
    "check": "controller",
    "compare": "result metric against",
    "export": "scenario output overrides force progress compress",
    "import_trace": "trace output sample_ms force plot progress compress",
    "load": "path group",
    "load_scenario": "scenario overrides controllers",
    "plot_beams": "result ax controller",
    "plot_best": "study ax choice key at",
    "plot_codebook": "scenario output overrides force",
    "plot_differences": "result ax metric at against",
    "plot_episodes": "result ax metric at",
    "plot_frontier": "result ax metric at",
    "plot_heat": "study ax across up controller metric at",
    "plot_map": "scenario output overrides episode force",
    "plot_ranking": "result ax metric at",
    "plot_regret": "result ax kind at",
    "plot_snr": "result ax at",
    "plot_sweep": "study ax key metric at",
    "plot_timeline": "result ax controller episode user start_s length_s",
    "replay": "trace sample_ms overrides",
    "report": "result output at against within_db files force",
    "run": """
        scenario output controllers overrides workers force plot progress compress block_samples
    """,
    "score": "scenario controllers overrides workers",
    "sweep": """
        scenario over output controllers overrides workers cluster force plot report progress
        compress
    """,
    "theory": "cases output overrides force plot progress",
    "tune": "scenario trials output keep",
}
OPTIONS = {
    "check": "--controller -c --json",
    "export": "--output -o --set --force --compress",
    "import": """
        --output -o --json --force --plot --no-plot --compress --units --sample-ms --passes
        --latlon --positions --variable --axes --columns --header --no-header --time-column
        --time-unit --pass-column --beam-column --user-column --missing --grid --reverse-beams
        --calibrated --uncalibrated --noise-dbm
    """,
    "list": "--json",
    "plot": "--output -o --set --episode --force",
    "replay": """
        --output -o --controller -c --set --workers --json --force --plot --no-plot --compress
        --units --sample-ms --passes --latlon --positions --variable --axes --columns --header
        --no-header --time-column --time-unit --pass-column --beam-column --user-column
        --missing --grid --reverse-beams --calibrated --uncalibrated --noise-dbm
    """,
    "report": """
        --output -o --at --against --within-db --files --no-files --force
    """,
    "run": """
        --output -o --controller -c --set --workers --json --force --plot --no-plot --compress
    """,
    "sweep": """
        --over --output -o --controller -c --set --tune --search --metric --tune-episodes
        --holdout --no-holdout --within-db --against --workers --cluster --logs --no-logs
        --report --json --force --plot --no-plot --compress
    """,
    "theory": "--output -o --set --json --force --plot --no-plot",
    "tune": """
        --output -o --controller -c --set --trials --search --metric --tune-episodes --holdout
        --no-holdout --against --workers --cluster --report --json --force --plot --no-plot
    """,
}
KEYS = {
    "scenario": """
        seed episodes duration_s sample_ms base_station codebook users warmup_s outage_db
    """,
    "base_station": """
        rows columns spacing element polarisation carrier_ghz bandwidth_mhz power_dbm height_m
        bearing_deg tilt_deg
    """,
    "codebook dft": "wide_columns wide_rows phase_bits oversampling",
    "codebook sector": """
        wide_columns wide_rows phase_bits columns rows azimuth_deg zenith_deg
    """,
    "codebook weights": "file conjugate phase_bits",
    "codebook measured": "file units peak_dbi azimuth_deg variable axes",
    "users": """
        count mobility speed_mps x_m y_m height_m heading_deg block_m file facing_deg
        rotation_deg_s tilt_deg noise_figure_db antenna
    """,
    "users.antenna": "rows columns spacing element polarisation panels codebook",
    "channel drift": """
        band fading update_m blockage coherence_ms wander_db reflections reflection_loss_db
    """,
    "channel cdl": """
        band fading update_m blockage model snr_db delay_spread_ns asd_deg asa_deg zsd_deg
        zsa_deg aod_deg aoa_deg zod_deg zoa_deg
    """,
    "channel umi": "band fading update_m blockage los shadowing",
    "channel uma": "band fading update_m blockage los shadowing",
    "channel inh": "band fading update_m blockage los shadowing office",
    "channel arms": "means changes_s mean_deviation noise deviation",
    "channel trace": """
        path units passes latlon positions variable axes columns header time_column time_unit
        pass_column beam_column user_column missing grid reverse_beams calibrated noise_dbm
    """,
    "channel rays": "band fading path transmitter receivers",
    "channel.blockage on-off": "depth_db duration_ms gap_s paths",
    "channel.blockage model-a": "self_blocking blockers speed_mps",
    "probing simple": """
        procedure period_ms beams report_delay_ms switch_delay_ms noise_db serve subcarrier_khz
        probe_symbols report_symbols switch_symbols position_noise_m velocity_noise_mps
    """,
    "probing nr": """
        beams switch_delay_ms cell_beams free_slots ssb_beams ssb_period_ms ssb_reports
        receive_sweep estimation_error csi_elements ssb_elements detection_floor detection_db
        report_beams quantise noise_per_element_dbm report_loss data_feedback initial_access
        candidate_db rach_period_ms rach_symbols access_response_ms beam_failure failure_db
        failure_period_ms failure_count failure_timer_periods recovery_response_ms
        recovery_timer_ms session_s idle_s scheduler fairness_ms top_k
    """,
    "sweep": """
        tune search metric tune_episodes holdout within_db against logs
    """,
}
CONTROLLER_KEYS = {
    "ucb1": "xi",
    "sw-ucb": "xi",
    "d-ucb": "xi",
    "m-ucb": "xi",
    "kl-ucb": "floor_db c",
    "sw-kl-ucb": "floor_db c",
    "osub": "floor_db actions c",
    "thompson": "floor_db posterior deviation_db",
    "d-thompson": "floor_db posterior deviation_db",
    "greedy": "",
    "epsilon-greedy": "epsilon",
    "exp3": "scale_db floor_db ageing_db_per_s smooth_s gamma",
    "exp3s": "scale_db floor_db ageing_db_per_s smooth_s segments",
    "rexp3": """
        scale_db floor_db ageing_db_per_s smooth_s restart_s variation
    """,
    "hedge": """
        scale_db floor_db experts eta half_life_s restart_s audit_share
    """,
    "lms": "half_life_s ageing_db_per_s margin_db slope_db first_probes",
    "ogd": """
        eta neighbours softness_db ageing_db_per_s jump_db sweep_share first_probes
    """,
    "linucb": "scale_db alpha landmarks",
    "position-ucb": "scale_db bin_m xi",
    "fml": "scale_db extent_m explore",
    "knn": "k sweep_share spacing_m points",
    "tracker": "worth_db without",
    "exhaustive": "ageing_db_per_s",
    "neighbour": """
        reach stride sweep_share first_probes ageing_db_per_s smooth_s
    """,
    "hierarchical": "",
    "nr-baseline": "hysteresis_db smooth_s ageing_db_per_s",
    "random": "ageing_db_per_s",
    "fixed": "beam",
}
INDEX_BANDITS = """
    ucb1 sw-ucb d-ucb m-ucb kl-ucb sw-kl-ucb osub thompson d-thompson greedy epsilon-greedy
"""
INDEX_KEYS = """
    scale_db forget window_s half_life_s restart_s detector_probes detector_db changes
    sweep_share actions
"""
SCENARIOS = """
    default dense-urban gaussian-arms handheld highway indoor-blockage lai-robbins nr-probing
    nr-users one-good-arm street study-overhead study-pairs study-trace study-window switching-1
    switching-2 urban-street
"""
THEORY_CASES = """
    coin-flips deterministic drift estimation forecasting gaussian-arms investment lai-robbins
    lower-bound one-good-arm one-good-expert svm switching-1 switching-2 tracking variation
"""


SECTIONS = {
    "scenario": beamsim.Scenario,
    "base_station": BaseStation,
    "users": Users,
    "users.antenna": Device,
    "sweep": SweepSettings,
}
SECTIONS_WITH_KINDS = {
    "codebook": CODEBOOKS,
    "channel": CHANNELS,
    "channel.blockage": BLOCKAGES,
    "probing": PROCEDURES,
}


def missing(released, present):
    return [name for name in released.split() if name not in present]


@pytest.mark.parametrize("owner", NAMES)
def test_python_names(owner):
    found = pkgutil.resolve_name(owner)
    fields = getattr(found, "__annotations__", {})
    names = NAMES[owner].split()
    assert not [name for name in names if name not in fields and not hasattr(found, name)]


@pytest.mark.parametrize("function", ARGUMENTS)
def test_arguments(function):
    parameters = inspect.signature(getattr(beamsim, function)).parameters
    assert not missing(ARGUMENTS[function], parameters)


@pytest.mark.parametrize("command", OPTIONS)
def test_commands_and_their_options(command):
    parameters = typer.main.get_command(app).commands[command].params
    flags = [flag for each in parameters for flag in each.opts + each.secondary_opts]
    assert not missing(OPTIONS[command], flags)


@pytest.mark.parametrize("where", KEYS)
def test_scenario_keys(where):
    section, _, kind = where.partition(" ")
    settings = SECTIONS_WITH_KINDS[section][kind] if kind else SECTIONS[section]
    assert not missing(KEYS[where], settings.model_fields)


@pytest.mark.parametrize("name", CONTROLLER_KEYS)
def test_controllers_and_their_keys(name):
    (controller,) = beamsim.load_scenario(controllers=[name]).controllers
    keys = type(controller).model_fields
    assert not missing(f"label probing {CONTROLLER_KEYS[name]}", keys)
    if name in INDEX_BANDITS.split():
        assert not missing(INDEX_KEYS, keys)


def test_built_in_scenarios_and_theory_cases():
    assert not missing(SCENARIOS, beamsim.catalogue()["scenarios"])
    assert not missing(THEORY_CASES, CASES)


def test_the_gymnasium_id():
    gymnasium = pytest.importorskip("gymnasium")
    name = "beamsim.study.environment:beamsim/Beams-v0"
    assert isinstance(gymnasium.make(name).unwrapped, beamsim.BeamEnv)
    assert isinstance(gymnasium.make_vec(name, 2), beamsim.BeamVectorEnv)
