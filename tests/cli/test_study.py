from pathlib import Path


def test_a_study_on_a_table(swarmprop, example):
    text = (
        f"max_iter = 60\nmethods.fit = 'auto'\n[[problems]]\ndata = '{example}'\nunit = 'product'"
    )
    Path("spec.toml").write_text(text)
    done = swarmprop("study", "spec.toml", "--out", "out", "--runs", 2, "--jobs", 1)
    assert (done.error, done.err) == (None, "")
    assert "Computed 2 runs" in done.out
    assert Path("out/runs.csv").read_text().startswith("problem,method,run,outcome,loss,")


def test_a_failed_run_gives_its_reason_and_an_error_exit(swarmprop):
    text = "max_iter = 2\nmethods.big = 'pso(size=1000000000)'\nproblems = [{function = 'sphere'}]"
    Path("spec.toml").write_text(text)
    done = swarmprop("study", "spec.toml", "--out", "out", "--runs", 2, "--jobs", 1)
    assert done.error.startswith("error: 2 runs failed; the first is big on sphere, it raised")
    assert "a population may hold at most" in Path("out/report.html").read_text(encoding="utf-8")
