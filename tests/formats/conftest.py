import pytest

from decant.formats.columns import OFFSET
from decant.formats.inputs import find_inputs, split
from decant.formats.reading import ReadOptions, ReadReport, check, read
from decant.formats.schemas import conform, python_values, unify


@pytest.fixture
def read_bytes(tmp_path):
    """Save bytes as a file and read it as a run does: its rows under one schema, and the report."""

    def save_and_read(data, name="input", target=1 << 30, **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        (file,) = find_inputs([path])
        report = ReadReport()
        check(file, ReadOptions(**options))
        batches = [batch for piece in split(file, target) for batch in read(piece, ReadOptions(**options), report)]
        schema = unify(batch.schema for batch in batches)
        rows = []
        for batch in batches:
            batch.validate(full=True)
            rows += python_values(conform(batch, schema).to_struct_array().combine_chunks())
        offsets = [row[OFFSET] for row in rows]
        assert offsets == sorted(set(offsets))
        return rows, report

    return save_and_read


@pytest.fixture
def read_all():
    """The rows of some inputs, apart from `file_path`, and the report."""

    def find_and_read(*inputs, target=1 << 30, **options):
        report, rows = ReadReport(), []
        for file in find_inputs(inputs, **options):
            for piece in split(file, target):
                for batch in read(piece, ReadOptions(), report):
                    assert set(batch["file_path"].to_pylist()) == {file.path}
                    rows += batch.drop_columns("file_path").to_pylist()
                file.check_unchanged()
        return rows, report

    return find_and_read
