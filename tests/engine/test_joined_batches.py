import pyarrow as pa

import decant
from decant.demo import response_record
from decant.engine import source
from decant.formats import warc


def test_small_batches_are_joined_in_order_while_their_columns_agree():
    batches = [pa.table({name: [number]}) for number, name in enumerate("aaabaa")]
    joined = [batch.to_pydict() for batch in source.joined(iter(batches), 16)]
    assert joined == [{"a": [0, 1]}, {"a": [2]}, {"b": [3]}, {"a": [4, 5]}]


def test_steps_after_extraction_get_the_texts_of_many_batches_of_pages(tmp_path, rows, monkeypatch):
    monkeypatch.setattr(warc, "_BATCH_BYTES", 1)
    texts = [f"This is the only sentence of page {number}." for number in range(5)]
    pages = (response_record(f"https://example.org/{text}", f"<p>{text}</p>".encode()) for text in texts)
    (tmp_path / "in.warc").write_bytes(b"".join(pages))
    recipe = {"steps": {"extract": None, "sizes": {"use": with_batch_size}}}
    decant.run(recipe, tmp_path / "in.warc", tmp_path / "out")
    assert [(row["text"], row["batch_size"]) for row in rows(tmp_path / "out")] == [(text, 5) for text in texts]


def with_batch_size(table):
    return table.append_column("batch_size", pa.repeat(len(table), len(table)))
