"""Every choice of rows: parts, folds, inner holdouts and samples, with groups and time kept whole."""

from thetalab.resampling.blocks import assign_folds, held_out_blocks, units_of
from thetalab.resampling.parts import (
    TEST,
    TRAIN,
    VAL,
    cut,
    lasting_parts,
    shuffled_line,
    strata_of,
    time_line,
)
from thetalab.resampling.splitter import RunningSample, Split, Splitter, sample
from thetalab.resampling.weighted import draw
