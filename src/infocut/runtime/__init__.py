"""What every layer runs on: results and notes, saving, errors, limits, seeds and the parallel map. Private."""

from infocut.runtime.archives import load_archive, save_archive
from infocut.runtime.checkpoint import Checkpoint
from infocut.runtime.cluster import active_client, on_cluster
from infocut.runtime.devices import find_device, repeatable_fit, within_device_memory
from infocut.runtime.errors import (
    InputError,
    MissingExtraError,
    require_extra,
    require_torch,
    whole_number,
)
from infocut.runtime.estimate import CEILING_NOTE, Z_95, Estimate
from infocut.runtime.files import STANDARD_OUTPUT, PathLike, require_creatable, whole_file, write_whole
from infocut.runtime.frames import as_frame
from infocut.runtime.limits import (
    LEAST_SAMPLES,
    MAX_COMPONENTS,
    MAX_EPOCHS,
    MAX_FEATURES,
    MAX_JOBS,
    MAX_LOOPED_TENSORS,
    MAX_PAIRED_FEATURES,
    MAX_REPEATS,
    MAX_VALUES_IN_MEMORY,
    at_most,
    require_few_features,
    require_memory,
)
from infocut.runtime.notebook import Shown, ShownTable, ShownWhenFitted
from infocut.runtime.notes import Note, failure, first_few, has_kind, naming_flags, remark, tidy, warning
from infocut.runtime.parallel import parallel_map, require_job_count
from infocut.runtime.plots import BLUE, new_axes
from infocut.runtime.progress import progress_bar, reporting_to, without_bars
from infocut.runtime.sameness import Identity
from infocut.runtime.saving import Record, Result, for_json, load_result, parse_result
from infocut.runtime.seeds import Seed, as_seed, child_seed, seed_from
from infocut.runtime.stages import Stage
from infocut.runtime.text import FORMULA_START, printable, without_controls
from infocut.runtime.threads import n_own_threads, single_threaded
from infocut.runtime.version import VERSION
