import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from decant.engine.outcomes import split_outcome
from decant.formats.columns import CHARSET, HTML
from decant.steps.base import Outcome
from decant.steps.extract import Extract

PAGES = [("cp1251", "река"), ("cp1253", "ποτάμι"), ("utf-8", "river")]
SCRIPT = b"<script>" + b" " * 300_000 + b"</script>"


@given(st.lists(st.tuples(st.sampled_from(PAGES), st.booleans()), min_size=1, max_size=8))
def test_large_pages_keep_their_rows_and_charsets_when_others_are_removed(rows):
    batch = pa.table(
        {
            HTML: pa.array([SCRIPT + word.encode(charset) for (charset, word), _ in rows], pa.large_binary()),
            CHARSET: [charset for (charset, _), _ in rows],
        }
    )
    reason = pa.array([None if stays else "blocked" for _, stays in rows], pa.string())
    kept, _ = split_outcome("url", batch, Outcome(batch=batch, reason=reason), [])
    assert kept.equals(batch.filter([stays for _, stays in rows]))
    assert Extract(engine="all").apply(kept).batch["text"].to_pylist() == [word for (_, word), stays in rows if stays]
