"""Apply the preprocessing, and write the training and validation matrices."""

from thetalab.stages import split

split()
