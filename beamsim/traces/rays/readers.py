"""Which reader a ray trace gets."""

from beamsim.traces.formats.array_files import is_array_file
from beamsim.traces.limits import parsing
from beamsim.traces.rays import nist
from beamsim.traces.rays.deepmimo import read_deepmimo
from beamsim.traces.rays.ray_table import read_ray_table
from beamsim.traces.rays.ray_trace import RayOptions, RayTrace


def read_rays(options: RayOptions) -> RayTrace:
    """The rays in a file or folder, by the reader that its name calls for."""
    path = options.path
    with parsing(path):
        if nist.output_files(path):
            return nist.read_nist(options)
        if path.is_dir() or is_array_file(path):
            return read_deepmimo(options)
        return read_ray_table(options)
