import re

import pytest

import swarmprop as sp
from swarmprop.studies.spec import read_spec


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"max_eval": 5}, "unknown key 'max_eval'; did you mean 'max_evals'"),
        ({"runs": 0}, "runs must be"),
        ({"runs": 10**9}, "runs must be"),
        ({"seed": "one"}, "seed must be"),
        ({"max_evals": None}, "has no budget"),
        ({"levels": 0.1}, "levels must be a list"),
        ({"levels": [1, "a"]}, "each of levels"),
        ({"levels": [[1]]}, "each of levels"),
        ({"read_at": 0}, "read_at must be"),
        ({"methods": {}}, "has no methods"),
        ({"methods": ["pso"]}, "methods must be a table"),
        ({"methods": {"a": 3}}, "methods.a: the scheme must be"),
        ({"methods": {"a": "psx"}}, "methods.a: unknown optimizer 'psx'"),
        ({"methods": {"a": "pso(sise=3)"}}, "methods.a: pso: unknown option 'sise'"),
        ({"methods": {"a": "pso+lm"}}, "methods.a cannot run on problem 1: lm needs"),
        ({"methods": {"a": {"scheme": "pso", "solve_output": True}}}, "solve_output is for"),
        ({"methods": {"a": {"scheme": "pso", "tuen": {}}}}, "unknown key 'tuen'"),
        ({"methods": {"a": {"scheme": "pso", "tune": {"size": 3}}}}, "tune.size must be a list"),
        ({"methods": {"a": {"scheme": "pso", "tune": {"size": [3, 0]}}}}, "size must be"),
        ({"methods": {"a": {"scheme": "pso+de", "tune": {"size": [9]}}}}, "of pso and de"),
        ({"methods": {"a": {"scheme": "pso", "tune": {"sise": [9]}}}}, "tune.sise"),
        ({"methods": {"a": "pso(size=$n)"}}, "tune has no values"),
        ({"problems": []}, "problems must be a list"),
        ({"problems": ["sphere"]}, "problem 1: it must be a table"),
        ({"problems": [{"dim": 2}]}, "problem 1: give one of the keys"),
        ({"problems": [{"fucntion": "sphere"}]}, "did you mean 'function'"),
        ({"problems": [{"function": "spere"}]}, "function: unknown function 'spere'"),
        ({"problems": [{"function": "sphere", "dim": 0}]}, "dim must be"),
        ({"problems": [{"function": "sphere", "unit": "sum"}]}, "unknown key 'unit'"),
        ({"problems": [{"function": "sphere", "shift": "no"}]}, "shift must be"),
        ({"problems": [{"function": "sphere", "only": ["x"]}]}, "only: unknown key 'x'"),
        ({"problems": [{"function": "sphere"}] * 2}, "2 problems are called 'sphere'"),
        ({"problems": [{"function": "henon", "dim": 2}]}, "unknown key 'dim'"),
        ({"problems": [{"function": "henon", "hidden": 0}]}, "hidden = 0"),
        ({"problems": [{"function": "henon", "hidden": 10**9}]}, "hidden = 1000000000"),
        ({"problems": [{"function": "henon", "unit": "prod"}]}, "unit must be"),
        ({"problems": [{"function": "henon", "published": {"swarm": {"test": [1]}}}]}, "test must"),
        ({"problems": [{"data": "nowhere.csv"}]}, "data: nowhere.csv"),
        ({"problems": [{"data": ([[1], [2]], [1, 2])}]}, "at least 5 rows"),
    ],
)
def test_a_bad_spec_is_refused_before_anything_is_written(spec, tmp_path, change, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        sp.run_study(spec | change, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_problems_are_named_by_what_tells_them_apart(spec):
    spec["problems"] = [
        {"function": "sphere", "dim": 2},
        {"function": "sphere", "dim": 5},
        {"function": "ackley", "dim": 5},
        {"function": "henon", "hidden": [1, 2]},
        {"function": "henon", "name": "mine"},
    ]
    names = ["sphere dim=2", "sphere dim=5", "ackley", "henon hidden=1", "henon hidden=2", "mine"]
    assert [case.name for case in read_spec(spec).cases] == names


def test_a_problem_overrides_the_budget_and_the_methods(spec):
    spec["problems"][0] |= {"max_iter": 7, "methods": {"swarm": "de", "extra": "ga"}}
    own, shared = read_spec(spec).cases
    assert (own.protocol.limits, shared.protocol.limits) == ({"max_iter": 7}, {"max_evals": 600})
    assert [m.scheme for m in own.methods.values()] == ["de", "pso(size=20)+lbfgs", "ga"]


def test_a_table_is_found_beside_the_spec(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "".join(f"{i},{i * i}\n" for i in range(10)))
    text = 'max_iter = 5\nmethods.m = "pso"\n[[problems]]\ndata = "t.csv"\ntarget = "A"\n'
    (tmp_path / "spec.toml").write_text(text, encoding="utf-8-sig")
    (case,) = read_spec(tmp_path / "spec.toml").cases
    assert (case.name, case.variant.subject.data.y.tolist()) == ("t", list(range(10)))
