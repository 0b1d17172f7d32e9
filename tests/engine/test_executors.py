"""Workers that die, and the same rows from every executor and storage."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time

import cloudpickle
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decant
from decant.engine import lock, plan
from decant.engine.executors import local
from decant.engine.executors.base import Shipment
from decant.engine.executors.worker import Worker
from decant.formats.storage import files_under, location

STEPS = {"short": {"use": "rules", "few_words": "real_words < 3"}, "minhash": {"scope": "global"}, "pii": None}


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(plan, "MIN_TASK_BYTES", 20_000)


@pytest.fixture
def corpus(jsonl):
    for name in "abc":
        texts = ["too short", "one text that every file has", *(f"{name} and {word} too" for word in ("x", "y", "z"))]
        path = jsonl([{"text": text, "dump": "old" if name == "a" else "new"} for text in texts], f"{name}.jsonl")
    return path.parent


def tables(out):
    files = [path for path in files_under(out) if path.suffix == ".parquet"]
    return {path.parts[len(out.parts) :]: pq.read_table(pa.BufferReader(path.read_bytes())) for path in files}


@pytest.fixture
def expected(corpus, tmp_path):
    return tables(decant.run({"steps": STEPS}, corpus, tmp_path / "expected").out)


def on_text(text, action):
    """A step that acts when it meets a text. It is a closure, so that it reaches the workers whole."""

    def step(table):
        if text in table["text"].to_pylist():
            action()
        return table

    return step


class TestDeaths:
    @pytest.mark.parametrize("crash", [os.abort, lambda: ctypes.string_at(0)])
    def test_a_record_that_crashes_a_library_goes_to_the_ledger(self, corpus, tmp_path, rows, crash):
        result = decant.run({"steps": {"fragile": on_text("b and y too", crash)}}, corpus, tmp_path / "out", workers=1)
        [row] = rows(result.out, "removed")
        assert (row["step"], row["reason"], row["source_file"]) == ("fragile", "crashed", "b.jsonl")
        assert result.kept == 14 and "b and y too" not in [row["text"] for row in rows(result.out)]

    def test_ctrl_c_does_not_reach_a_worker_that_is_starting(self):
        worker = Worker()
        worker.start()
        process = worker._process
        try:
            os.kill(process.pid, signal.SIGINT)
            worker.run(Shipment.of(lambda *_: None), cloudpickle.dumps(None))
            assert process.is_alive()
        finally:
            worker.close()

    def test_running_out_of_memory_blames_no_record(self, corpus, tmp_path):
        step = on_text("b and y too", lambda: os.kill(os.getpid(), signal.SIGKILL))
        with pytest.raises(decant.DecantError, match="lack of memory"):
            decant.run({"steps": {"hungry": step}}, corpus, tmp_path / "out", workers=1)

    def test_a_steps_error_arrives_with_its_traceback(self, corpus, tmp_path):
        with pytest.raises(ZeroDivisionError) as caught:
            decant.run({"steps": {"wrong": on_text("too short", lambda: 1 / 0)}}, corpus, tmp_path / "out", workers=2)
        assert "in step" in str(caught.value.__cause__)


def test_no_more_workers_are_made_than_there_are_tasks(jsonl, tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(local, "Worker", lambda: made.append(worker := Worker()) or worker)
    assert decant.run({"steps": ["extract"]}, jsonl(["a"]), tmp_path / "out", workers=1000).kept == 1
    assert len(made) <= 2


def test_work_files_may_not_lie_among_the_output_tables(corpus, tmp_path):
    with pytest.raises(decant.UsageError, match="--work-dir"):
        decant.run({"steps": ["pii"]}, corpus, tmp_path / "out", work_dir=tmp_path / "out" / "data")
    assert not (tmp_path / "out").exists()


def test_a_step_can_use_pandas_in_a_worker(corpus, tmp_path, rows):
    def through_pandas(table):
        frame = table.to_pandas()
        return pa.Table.from_pandas(frame[frame["text"].str.startswith("a ")], preserve_index=False)

    result = decant.run({"steps": {"mine": through_pandas}}, corpus, tmp_path / "out", workers=1)
    assert [row["text"] for row in rows(result.out)] == ["a and x too", "a and y too", "a and z too"]


def test_a_step_that_imports_pandas_late_keeps_the_gaps_of_a_series(corpus, tmp_path, rows):
    def with_gaps(table):
        import pandas as pd

        return table.append_column("gap", pa.array(pd.Series([float("nan")] * len(table))))

    result = decant.run({"steps": {"mine": with_gaps}}, corpus, tmp_path / "out", workers=1)
    assert {row["gap"] for row in rows(result.out)} == {None}


def test_a_gpu_step_gets_a_stage_with_one_device_for_each_worker(corpus, tmp_path, rows, monkeypatch):
    class Device(decant.LocalStep):
        column: str
        count: int = 0

        def gpus(self):
            return self.count

        def apply(self, batch):
            seen = pa.repeat(os.environ["CUDA_VISIBLE_DEVICES"], len(batch))
            return decant.Outcome(batch=batch.append_column(self.column, seen))

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    steps = {"before": Device(column="before"), "on": Device(column="on", count=2), "after": Device(column="after")}
    kept = rows(decant.run({"steps": steps}, corpus, tmp_path / "out", workers=2).out)
    assert len(kept) == 15
    assert {row["on"] for row in kept} == {"5", "7"}
    assert {row["before"] for row in kept} == {row["after"] for row in kept} == {"5,7"}


class TestS3:
    def test_output_and_work_files(self, corpus, expected, s3):
        result = decant.run({"steps": STEPS}, corpus, f"{s3}/out", workers=1)
        assert tables(result.out) == expected
        names = sorted(path.name for path in result.out.iterdir())
        assert names == ["README.md", "_inspect", "data", "minhash", "removed", "report.html", "run.json"]
        assert os.environ["AWS_SECRET_ACCESS_KEY"] not in (result.out / "run.json").read_text()
        assert decant.run({"steps": ["pii"]}, corpus, f"{s3}/out", overwrite=True).kept == 15
        assert not files_under(result.out / "minhash")

    @pytest.mark.parametrize(("out", "work"), [("out[1]", "work"), ("out*", "work"), ("out", "work?")])
    def test_a_name_that_would_match_other_folders_is_refused(self, corpus, s3, out, work):
        with pytest.raises(decant.UsageError, match="in its name"):
            decant.run({"steps": ["pii"]}, corpus, f"{s3}/{out}", work_dir=f"{s3}/{work}")
        assert not files_under(location(s3))

    def test_half_an_output_does_not_read_and_resumes(self, corpus, expected, s3, tmp_path):
        fuse = tmp_path / "fuse"
        recipe = {"steps": STEPS | {"flaky": on_text("c and x too", fuse.stat)}}
        with pytest.raises(FileNotFoundError):
            decant.run(recipe, corpus, f"{s3}/out", work_dir=f"{s3}/work")
        with pytest.raises(pa.ArrowInvalid):
            pq.read_table(location(f"{s3}/out/data").path, filesystem=location(s3).fs)
        assert files_under(location(f"{s3}/work"))
        fuse.touch()
        assert tables(decant.run(recipe, corpus, f"{s3}/out", work_dir=f"{s3}/work").out) == expected
        assert not files_under(location(f"{s3}/work"))

    def test_the_lease_stops_a_second_run_but_not_the_heir_of_a_dead_one(self, s3):
        folder = location(f"{s3}/out")
        with lock.locked(folder):
            note = json.loads((folder / lock.LOCK_NAME).read_text())
            with pytest.raises(decant.UsageError, match="Another run"), lock.locked(folder):
                pass
        dead = int(subprocess.check_output([sys.executable, "-c", "import os; print(os.getpid())"]))
        for stale in ({"pid": dead}, {"host": "elsewhere", "expires": 0}):
            (folder / lock.LOCK_NAME).write_text(json.dumps(note | stale))
            with lock.locked(folder):
                assert json.loads((folder / lock.LOCK_NAME).read_text())["pid"] == os.getpid()


def test_secrets_in_options_stay_out_of_the_output(corpus, tmp_path):
    step = {"use": lambda table, **_: table, "api_key": "hunter2", "server": "https://me:hunter2@host/x?sig=hunter2"}
    out = decant.run({"steps": {"mine": step}}, corpus, tmp_path / "out").out
    assert "https://host/x" in (out / "run.json").read_text()
    assert not any(b"hunter2" in path.read_bytes() for path in files_under(out))


def kill_once(fuse, victim):
    def action():
        if fuse.exists():
            fuse.unlink()
            victim()
            time.sleep(60)

    fuse.touch()
    return on_text("c and x too", action)


@pytest.mark.parametrize("cluster", ["local", "slurm"])
class TestSlurm:
    @pytest.fixture(autouse=True)
    def available(self, cluster):
        pytest.importorskip("submitit", reason="needs the slurm extra")
        if cluster == "slurm" and os.environ.get("DECANT_TEST_SLURM") != "1":
            pytest.skip("set DECANT_TEST_SLURM=1 to submit to the Slurm cluster at hand")

    def run(self, steps, corpus, tmp_path, cluster):
        options = {"cluster": cluster, "array_limit": 1, "time": "10", "memory": "1G"}
        return decant.run({"steps": steps}, corpus, tmp_path / "out", executor="slurm", slurm=options, workers=2)

    def test_the_same_rows_though_a_job_is_lost(self, corpus, expected, tmp_path, cluster):
        lose_job = kill_once(tmp_path / "fuse", lambda: os.kill(os.getppid(), signal.SIGKILL))
        assert tables(self.run({"lose": lose_job} | STEPS, corpus, tmp_path, cluster).out) == expected
        assert not (tmp_path / "fuse").exists()

    def test_a_tasks_error_ends_the_run(self, corpus, tmp_path, cluster):
        with pytest.raises(ZeroDivisionError):
            self.run({"wrong": on_text("too short", lambda: 1 / 0)}, corpus, tmp_path, cluster)


def test_ray_gives_the_same_rows_though_a_node_is_lost(corpus, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps every process on loopback
    utilities = pytest.importorskip("ray.cluster_utils", reason="needs the ray extra")
    # The dashboard's process probes cloud metadata addresses even when it and usage reports are off.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    small = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}
    cluster = utilities.Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
    try:
        raylets = [cluster.add_node(num_cpus=1, **small).all_processes["raylet"][0].process.pid for _ in range(2)]
        monkeypatch.setenv("RAY_ADDRESS", cluster.address)

        def lose_node():
            raylet = int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(os.getppid())]))
            assert raylet in raylets
            os.kill(raylet, signal.SIGKILL)

        steps = {"lose": kill_once(tmp_path / "fuse", lose_node)} | STEPS
        assert tables(decant.run({"steps": steps}, corpus, tmp_path / "out", executor="ray").out) == expected
        assert not (tmp_path / "fuse").exists()
        with pytest.raises(ZeroDivisionError):
            decant.run(
                {"steps": {"wrong": on_text("too short", lambda: 1 / 0)}}, corpus, tmp_path / "no", executor="ray"
            )
    finally:
        cluster.shutdown()


def test_wrong_executor_options(corpus, tmp_path):
    for options, message in [({"executor": "slrum"}, "'slurm'"), ({"slurm": {"time": 1}}, "--executor slurm")]:
        with pytest.raises(decant.UsageError, match=message):
            decant.run({"steps": STEPS}, corpus, tmp_path / "out", **options)


# The workers cannot import this file.
cloudpickle.register_pickle_by_value(sys.modules[__name__])
