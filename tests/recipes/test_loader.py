import pytest

from decant import LocalStep, UsageError
from decant.recipes import yaml_text
from decant.recipes.loader import built_in_recipes, load_recipe
from decant.recipes.yaml_text import Typed


def steps(**choices):
    return load_recipe("fineweb", **choices).steps


def typed(**settings):
    return {key.replace("__", "."): Typed(value) for key, value in settings.items()}


def test_only_skip_and_until_keep_the_recipes_order():
    assert list(steps(only="pii, url")) == ["url", "pii"]
    assert list(steps(until="language", skip=["url"])) == ["extract", "language"]
    assert list(steps(until="url", skip="url")) == []


@pytest.mark.parametrize("name", built_in_recipes())
def test_a_printed_recipe_loads_as_itself(name, tmp_path):
    recipe = load_recipe(name)
    (tmp_path / "copy.yaml").write_text(yaml_text.render(recipe.as_document()), encoding="utf-8")
    copy = load_recipe(tmp_path / "copy.yaml")
    assert (copy.steps, copy.input, copy.output) == (recipe.steps, recipe.input, recipe.output)


def test_rules_take_a_limit_a_whole_rule_or_off():
    settings = typed(
        gopher_quality__gopher_short_doc="30", gopher_quality__gopher_long_doc="off", gopher_quality__x="real_words>=9"
    )
    recipe = load_recipe("fineweb", settings=settings)
    rules = recipe.steps["gopher_quality"].rules
    assert (rules["gopher_short_doc"], rules["x"]) == ("real_words < 30", "real_words >= 9")
    assert "gopher_long_doc" not in rules
    assert load_recipe(recipe.as_document()).steps == recipe.steps


def test_typed_values_follow_the_options_type():
    settings = typed(input__dump="2024.10", language__languages="no,da", url__blocklist="none", pii__ips="False")
    recipe = load_recipe("fineweb", settings=settings, skip="gopher_quality")
    assert recipe.input.dump == "2024.10"
    assert recipe.steps["language"].languages == ("no", "da")
    assert recipe.steps["url"].blocklist is None
    assert recipe.steps["pii"].ips is False


def test_embedded_leaves_the_users_own_model(tmp_path):
    assert steps(embedded=True)["language"].model == "py3langid"
    assert steps(embedded=True, settings={"language.model": tmp_path})["language"].model == str(tmp_path)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"only": "minhsh"}, "Did you mean 'minhash'"),
        ({"skip": "PII"}, "Did you mean 'pii'"),
        ({"until": "langauge"}, "Did you mean 'language'"),
        ({"settings": {"languag.min_score": 1}}, "Did you mean 'language'"),
        ({"settings": {"language.minscore": 1}}, "Did you mean 'min_score'"),
        ({"settings": {"input.dmup": 1}}, "Did you mean 'dump'"),
        ({"settings": {"gopher_quality.gopher_shortdoc": 1}}, "Did you mean 'gopher_short_doc'"),
        ({"settings": {"gopher_quality.gopher_shortdoc": "real_words < 5"}}, "Did you mean 'gopher_short_doc'"),
        ({"settings": {"gopher_quality.mine": "real_wrds < 3"}}, "Did you mean 'real_words'"),
        ({"settings": {"gopher_quality.gopher_short_doc": "many"}}, "many"),
        ({"settings": {"language.min_score": "high"}}, "language.min_score cannot be 'high'"),
        ({"settings": {"min_score": 1}}, "step.option=value"),
        ({"settings": {"language.languages": "de"}}, "English stop words"),
    ],
)
def test_mistakes_are_named(choices, message):
    with pytest.raises(UsageError, match=message):
        steps(**choices)


def test_another_language_is_fine_with_its_own_stop_words():
    settings = typed(language__languages="de", gopher_quality__stop_words="der, die,und")
    assert steps(settings=settings)["gopher_quality"].stop_words == ("der", "die", "und")


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfsteps:\r\n  language:\r\n    languages: [no]\r\n\r\n  pii:\r\n",
        b"steps:\n- language: {languages: no}\n- pii\n",
        "steps: {language: {languages: [no]}, pii: {}}".encode("utf-16"),
    ],
)
def test_recipe_files_as_people_save_them(tmp_path, content):
    (tmp_path / "mine.yml").write_bytes(content)
    loaded = load_recipe(tmp_path / "mine.yml").steps
    assert (list(loaded), loaded["language"].languages) == (["language", "pii"], ("no",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("steps:\n  pii:\n  pii:\n", "given twice"),
        ("steps: [pii, pii]", "given twice"),
        ("step:\n  pii:\n", "Did you mean 'steps'"),
        ("steps:\n  gopher_qualty:\n", "Did you mean 'gopher_quality'"),
        ("steps:\n  data: {use: pii}\n", "cannot be named"),
        ("steps:\n  ../up: {use: pii}\n", "cannot be named"),
        ("steps:\n  mine: {use: 'nowhere:nothing'}\n", "Cannot import"),
        ("steps:\n  pii: 3\n", "option: value"),
        ("steps:\n\tpii:\n", "line 2"),
        ("", "steps:"),
        ("[" * 100_000, "not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_wrong_recipe_files(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_text(content)
    with pytest.raises(UsageError, match=message):
        load_recipe(tmp_path / "mine.yaml")


@pytest.mark.parametrize("value", ["2024", "007", "#tag", "a: b", "true"])
def test_a_functions_text_options_stay_as_typed(value):
    def mine(table, word, annotated: str, default="", count=0):
        return table

    settings = typed(mine__word=value, mine__annotated=value, mine__default=value, mine__count="3")
    step = load_recipe({"steps": {"mine": {"use": mine, "word": "tide"}}}, settings=settings).steps["mine"]
    assert step.arguments == {"word": value, "annotated": value, "default": value, "count": 3}


def test_a_set_is_recorded_in_one_order():
    class Ban(LocalStep):
        words: frozenset[str]

    words = list("abcdefghijklmnop")
    steps = {"function": {"use": lambda table, words: table, "words": set(words)}, "ban": {"use": Ban, "words": words}}
    assert [step["words"] for step in load_recipe({"steps": steps}).as_document()["steps"].values()] == [words, words]


@pytest.mark.parametrize("name", ["2024.10", "2025-03-01", "010", "2024_10"])
def test_a_dump_named_like_a_number_or_a_date_keeps_its_spelling(tmp_path, name):
    (tmp_path / "mine.yaml").write_text(f"input:\n  dump: {name}\nsteps: [pii]\n")
    assert load_recipe(tmp_path / "mine.yaml").input.dump == name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("description: 2024-13-01\nsteps: [pii]", "month must be"),
        ("steps: {mine: {use: 'builtins:max'}}", "function of a table"),
        ("steps: {mine: {use: 'fails_on_import:step'}}", "'misspelt' is not defined"),
    ],
)
def test_errors_of_python_name_their_cause(tmp_path, text, cause):
    (tmp_path / "fails_on_import.py").write_text("misspelt")
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_recipe(tmp_path / "recipe.yaml")
