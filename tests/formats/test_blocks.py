import pyarrow as pa
import pytest

from decant.formats.blocks import BlockReader, DamagedFileError, write_blocks

TABLES = [pa.table({"text": ["a", None]}), pa.table({"n": pa.array([], pa.int8())}), pa.table({"n": [1, 2, 3]})]


def read(path):
    with BlockReader(path) as blocks:
        return list(blocks)


@pytest.mark.parametrize("tables", [[], TABLES])
def test_round_trip_and_every_damaged_byte_is_noticed(tmp_path, tables):
    path = tmp_path / "work.blocks"
    with write_blocks(path, "lz4") as writer:
        for table in tables:
            writer.write(table)
    assert read(path) == tables
    content = path.read_bytes()
    for at in range(len(content)):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(DamagedFileError):
                read(path)


def test_a_failed_write_leaves_no_file(tmp_path):
    with pytest.raises(KeyError), write_blocks(tmp_path / "work.blocks") as writer:
        writer.write(TABLES[0])
        raise KeyError
    assert list(tmp_path.iterdir()) == []
