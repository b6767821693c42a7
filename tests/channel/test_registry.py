import subprocess
import sys


def test_listing_every_channel_and_reader_loads_no_heavy_library():
    program = "import sys, beamsim.channel.registry; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    loaded = set(done.stdout.split())
    assert "beamsim.traces.tables.delimited" in loaded
    assert not loaded & {"pandas", "scipy.io", "scipy.special", "matplotlib", "pymap3d"}
