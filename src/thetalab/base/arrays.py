"""Names for the array types, and the tasks that give a target matrix its meaning.

Targets are always a float matrix Y with a row per example:

    regression   a column per target          binary       one column, 1 for the positive class
    multiclass   one-hot, a column per class  multilabel   a 0/1 column per label

A model's outputs have the same shape: values for regression, otherwise probabilities.
"""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

Task = Literal["regression", "binary", "multiclass", "multilabel"]

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats: TypeAlias = NDArray[np.floating[Any]]
    Ints: TypeAlias = NDArray[np.integer[Any]]
    Mask: TypeAlias = NDArray[np.bool_]
else:  # Quick commands name these without importing NumPy.
    Floats = Ints = Mask = Any

# Nested dicts and lists of JSON values and arrays, as `thetalab.base.archive` stores them.
State: TypeAlias = dict[str, Any]
