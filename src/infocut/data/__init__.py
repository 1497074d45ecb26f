"""Samples and columns from any container, and the rule for what is discrete. Private."""

from infocut.data.arrays import (
    NUMERIC_KINDS,
    Array,
    Bools,
    Floats,
    Ints,
    as_numeric,
    require_finite,
    require_numeric,
    spell_shape,
)
from infocut.data.columns import Column, Columns, transposed
from infocut.data.copies import are_recurring, heavy_count, originals, repeated_rows
from infocut.data.corpus import Corpus
from infocut.data.discreteness import FEW_LEVELS, has_few_levels, is_discrete
from infocut.data.documents import (
    LONGEST_LABEL,
    PIECE_LENGTH,
    Document,
    Documents,
    Excerpts,
    Piece,
    as_documents,
    pieces_of,
    take_excerpts,
)
from infocut.data.gaps import GIVES_AWAY, notes_on_gaps, telling_gaps, with_gaps_as_values
from infocut.data.grids import Periodic, as_grid, as_periodic, long_axes, neighbour_pairs
from infocut.data.names import find_column
from infocut.data.observations import Observations, declared_as, discrete_choices, group_numbers, observe, read_beside
from infocut.data.pools import count_pools, shuffled_pools
from infocut.data.samples import (
    RowPicker,
    Samples,
    as_samples,
    batch_rows,
    fingerprint,
    head,
    map_batches,
    orbits,
    require_samples,
    subset,
    with_channels_last,
)
from infocut.data.sampling import (
    MOST_REPEATED_ROWS,
    REPEATS_NOTE,
    are_repeats,
    as_relative,
    likeness,
    pair_share,
    read_weights,
    split_off,
)
from infocut.data.screening import (
    IF_CATEGORIES,
    is_row_number,
    is_serial,
    persistence,
    rare_labels,
    screen,
    shares_continuous_column,
)
from infocut.data.symmetries import SYMMETRIES, Symmetries
from infocut.data.units import in_units, unit_exponents
from infocut.data.variables import Variable, dense_ranks, distinct_rows, equal_count_bins, joint_codes, level_of, untied
from infocut.data.wild import Extremes, WildCells, wild_cells
