"""Puts texts to a jury of LLMs, several requests at a time, and stops early when nothing comes of them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa

from decant.classifiers.annotation_client import Annotator, Answer, RefusedError, UnansweredError
from decant.classifiers.annotation_journal import Journal
from decant.classifiers.annotation_rubric import Rubric
from decant.errors import DecantError

MOST_FAILURES_IN_A_ROW = 20
MOST_ANSWERS_BEFORE_A_SCORE = 50

ANSWERS_TYPE = pa.list_(pa.struct({"model": pa.string(), "score": pa.float64(), "answer": pa.large_string()}))

Request = tuple["Juror", int]


@dataclass(kw_only=True)
class Tally:
    """What became of one model's requests. Equal texts are one request."""

    scored: int = 0
    unscored: int = 0  # answers with no score
    cut: int = 0  # those of them that ran into the limit on length
    refused: int = 0
    failed: int = 0  # the same command sends these again
    reused: int = 0  # answers from an earlier run
    unscored_example: str = ""
    last_error: str = ""


class Juror:
    def __init__(self, annotator: Annotator, rubric: Rubric, journal: Journal) -> None:
        self.annotator, self.tally = annotator, Tally()
        self._rubric, self._journal = rubric, journal
        self._failures_in_a_row = 0

    def saved(self, text: str) -> Answer | None:
        return self._journal.find(self.annotator.digests(self._rubric.prompt(text)))

    def ask(self, text: str) -> Answer:
        """Saved by the thread that asks, so that an answer on its way is kept when the run is interrupted."""
        prompt = self._rubric.prompt(text)
        answer = self.annotator.ask(prompt)
        self._journal.add(self.annotator.digests(prompt), answer)
        return answer

    def score(self, answer: Answer | None) -> float | None:
        return None if answer is None else self._rubric.score(answer.text, cut=answer.cut)

    def count(self, result: Answer | UnansweredError) -> None:
        tally = self.tally
        if isinstance(result, UnansweredError):
            refused = isinstance(result, RefusedError)
            tally.refused, tally.failed, tally.last_error = (
                tally.refused + refused,
                tally.failed + (not refused),
                str(result),
            )
            # Once the model has answered, a refusal is about its text alone.
            self._failures_in_a_row += not (refused and tally.scored + tally.unscored)
            return
        self._failures_in_a_row = 0
        if self.score(result) is None:
            tally.unscored, tally.cut, tally.unscored_example = tally.unscored + 1, tally.cut + result.cut, result.text
        else:
            tally.scored += 1

    def check_worth_asking(self) -> None:
        if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            raise DecantError(
                f"Stopped after {self._failures_in_a_row} failures in a row. {self.tally.last_error} "
                "The answers so far are saved, and the same command resumes."
            )
        if self.tally.unscored >= MOST_ANSWERS_BEFORE_A_SCORE and not self.tally.scored:
            raise self.no_scores()

    def no_scores(self) -> DecantError:
        tally = self.tally
        if not tally.unscored:
            return DecantError(f"{self.annotator.model} gave no answer. {tally.last_error}")
        advice = (
            "Allow longer ones with --request max_tokens=4096"
            if 2 * tally.cut > tally.unscored
            else "Try a stronger model"
        )
        return DecantError(
            f'None of {self.annotator.model}\'s {tally.unscored} answers ends in "{self._rubric.score_label}: N" '
            f"with N from 0 to 5. One ends: {tally.unscored_example[-200:]!r}. {advice}."
        )


def open_requests(jury: Sequence[Juror], texts: pa.Array) -> list[Request]:
    """Count the answers that are saved, and list who has yet to see which text."""
    requests = []
    for row in np.sort(np.unique(np.asarray(texts.dictionary_encode().indices), return_index=True)[1]).tolist():
        for juror in jury:
            if answer := juror.saved(texts[row].as_py()):
                juror.count(answer)
                juror.tally.reused += 1
            else:
                requests.append((juror, row))
    return requests


def send(requests: Sequence[Request], texts: pa.Array, concurrency: int, advance: Callable[[int], None]) -> None:
    for juror in dict.fromkeys(juror for juror, _ in requests):
        juror.annotator.check_reachable()
    waiting = iter(requests)
    running: dict[Future[Answer], Juror] = {}
    with ThreadPoolExecutor(concurrency) as pool:
        while True:
            for juror, row in islice(waiting, concurrency - len(running)):
                juror.check_worth_asking()
                running[pool.submit(juror.ask, texts[row].as_py())] = juror
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                error = future.exception()
                running.pop(future).count(error if isinstance(error, UnansweredError) else future.result())
                advance(1)


def verdicts(jury: Sequence[Juror], texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each text's mean score, or null if it got none; and its answers."""

    def answers_on(text: str) -> Iterator[dict[str, object]]:
        for juror in jury:
            answer = juror.saved(text)
            yield {"model": juror.annotator.model, "score": juror.score(answer), "answer": answer and answer.text}

    answers = pa.array([list(answers_on(text.as_py())) for text in texts], ANSWERS_TYPE)
    scores = answers.values.field("score").to_numpy(zero_copy_only=False).reshape(-1, len(jury))
    given = np.count_nonzero(~np.isnan(scores), axis=1)
    return pa.array(np.nansum(scores, axis=1) / np.maximum(given, 1), mask=given == 0), answers
