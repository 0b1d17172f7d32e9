import pytest

from decant.extraction.extractor import extract


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h1>Title</h1><p>One</p><h3><span>Part</span></h3>Two", "# Title\n\nOne\n\n### Part\n\nTwo"),
        ("<ul><li>a<ul><li>b<li>c</ul><li>d</ul>end", "- a\n  - b\n  - c\n- d\n\nend"),
        ("<ol start=9><li><p>a<p>b<li>c</ol>", "9. a\n\n   b\n10. c"),
        ("<ul><li>a</ul><ol start=x><li>b</ol>", "- a\n\n1. b"),
        ("<blockquote><p>a<p>b</blockquote>c", "> a\n>\n> b\n\nc"),
        ("<pre>def f():\n\n    return '```'</pre>", "````\ndef f():\n\n    return '```'\n````"),
        ("<ul><li>run<pre>a\n  b</pre></ul>", "- run\n\n  ```\n  a\n    b\n  ```"),
        (
            "<table><thead><tr><th><th>b<tbody><tr><td>x|y<td>2<td>3</table>",
            "|  | b |  |\n| --- | --- | --- |\n| x\\|y | 2 | 3 |",
        ),
        ("<table><tr><td>only a frame<tr><td><p>a<p>b</table>", "only a frame\n\na\n\nb"),
    ],
)
def test_structure(html, markdown):
    assert extract(html, format="markdown", threshold=0) == markdown
