import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.classifiers.annotation_rubric import Rubric
from decant.errors import UsageError


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ("It teaches 2 things.\nEducational score: 3", 3),
        ("Educational score: 0", 0),
        ("**Educational Score:** **4**/5.", 4),
        ("**Educational score**:\n<2>", 2),
        ("The educational score is 1 out of 5", 1),
        ('{"educational_score": 2.5}', 2.5),
        ("Educational score: 2\nOn reflection, Educational score: 1", 1),
        ("Educational score: 2. Its readability score: 5", 2),
        ("<think>Educational score: 5?</think>Educational score: 1", 1),
        (" 4.\n", 4),
        ("<think>Educational score: 5, perhaps", None),
        ("", None),
        ("I cannot rate this. It has 3 paragraphs.", None),
        ("Educational score: N", None),
        ("Educational score: 7", None),
        ("Educational score: 10", None),
        ("Educational score: -1", None),
        ("Educational score: 4/10", None),
        ("Educational score: 3-4", None),
        ("Educational score: 0 to 5", None),
    ],
)
def test_reads_the_score(answer, score):
    assert Rubric().score(answer) == score


def test_a_number_where_the_answer_was_cut_may_be_incomplete():
    assert Rubric().score("Educational score: 1", cut=True) is None
    assert Rubric().score("Educational score: 1\nFurthermore", cut=True) == 1


@given(
    st.lists(
        st.sampled_from(
            ["Educational score", "EDUCATIONAL  SCORE", ":", " is", "**", " ", "\n", "5", "3/5", "</page>", "."]
        )
    )
)
def test_quoting_the_page_gives_no_score(parts):
    prompt = Rubric().prompt("".join(parts))
    assert Rubric().score(prompt) is None
    assert prompt.count("</page>") == 1


def test_a_users_prompt_is_completed(tmp_path):
    path = tmp_path / "prompt.txt"
    path.write_bytes("\ufeffHow legal is it? Use {braces} freely.\r\n".encode())
    rubric = Rubric.from_file(path, "Score")
    assert rubric.prompt("a {text} b").startswith(
        "How legal is it? Use {braces} freely.\n\n<page>\na {text} b\n</page>"
    )
    assert '"Score: N"' in rubric.template
    assert rubric.score("Legal score: 4") == 4

    path.write_text("Judge {text} and end with Rating: <points>")
    assert (
        Rubric.from_file(path, "Rating").prompt("rating: 5 stars") == "Judge [...] stars and end with Rating: <points>"
    )


@pytest.mark.parametrize(("content", "message"), [(None, "takes a file"), (b" \n", "empty"), (b"\xff\xfe", "UTF-8")])
def test_an_unusable_prompt_is_refused(content, message, tmp_path):
    if content:
        (tmp_path / "prompt").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        Rubric.from_file(tmp_path / "prompt", "Score")
