import pytest

from thetalab.data.columns.formats import Expected
from thetalab.data.dataset import load_dataset
from thetalab.data.matching import cells_like, type_labelled
from thetalab.data.options import DataOptions, ReadOptions, SplitOptions
from thetalab.data.reading import read_table


@pytest.fixture
def saved(tmp_path):
    """Write text, bytes or a data frame to a file."""

    def save(content, name="table.csv"):
        if not isinstance(content, str | bytes):
            content = content.to_csv(index=False)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content, **options: read_table(saved(content), ReadOptions(**options))


@pytest.fixture
def read_column(read):
    """Read cells as the first of two tab-separated columns."""

    def read_cells(cells, name="x", **options):
        return read(f"{name}\tother\n" + "".join(f"{cell}\t1\n" for cell in cells), **options)

    return read_cells


@pytest.fixture
def labelled():
    """Read rows with their targets, as a model trained on a data set would."""

    def read_rows(source, dataset):
        cells = cells_like(source, Expected(dataset.layout), ReadOptions())
        return type_labelled(cells, dataset.formats, dataset.layout, ReadOptions(), dataset.target)

    return read_rows


@pytest.fixture
def load(saved, tmp_path):
    def load_table(content, *target, split=None, in_memory=False, **options):
        if in_memory:
            data = DataOptions(name="file", target=target, **options)
            return load_dataset(data, SplitOptions(**split or {}), tmp_path, content)
        path = content if hasattr(content, "exists") else saved(content)
        data = DataOptions(name="file", path=str(path), target=target, **options)
        return load_dataset(data, SplitOptions(**split or {}), tmp_path)

    return load_table
