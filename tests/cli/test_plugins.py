"""Plugins as they are installed: a module, and a distribution's metadata, on the path."""

import json
import os
import subprocess
import sys

import pytest

OPTIMIZER = """
from dataclasses import dataclass
import swarmprop as sp

@dataclass(frozen=True)
class Guess(sp.Optimizer):
    "Guesses."
    size: int = 7

    def search(self, objective, start, rng):
        yield objective.populate(self.size, start, rng)
"""
PLUGINS = {
    "sound": "@sp.hookimpl\ndef swarmprop_optimizers(): return {'guess': Guess}",
    "thief": "@sp.hookimpl\ndef swarmprop_optimizers(): return {'pso': Guess, 'guess': Guess}",
    "misspelt": "@sp.hookimpl\ndef swarmprop_optimisers(): return {}",
    "unmarked": "def swarmprop_optimizers(): return {}",
    "wrong": "@sp.hookimpl\ndef swarmprop_functions(): return {'f': Guess}",
    "forgetful": "print('hello')\n@sp.hookimpl\ndef swarmprop_optimizers(): pass",
    "alien": "class Z: search = 1\n@sp.hookimpl\ndef swarmprop_optimizers(): return {'z': Z}",
    "bare": "class B(Guess): n: int = 1\n@sp.hookimpl\ndef swarmprop_optimizers(): return {'b': B}",
    "broken": "import no_such_module",
    "leaving": "raise SystemExit(1)",
}


@pytest.fixture
def python(tmp_path):
    for name, text in PLUGINS.items():
        (tmp_path / f"{name}.py").write_text(OPTIMIZER + text)
        (info := tmp_path / f"my_{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: my-{name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[swarmprop]\n{name} = {name}\n")

    def run(*arguments, off=""):
        env = os.environ | {"PYTHONPATH": str(tmp_path), "SWARMPROP_DISABLE_PLUGINS": off}
        return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)

    return run


def test_faults_are_reported_with_their_distribution_and_the_rest_works(python):
    done = python("-m", "swarmprop", "minimize", "sphere", "--method", "guess+pso", "--json")
    assert [s["nfev"] > 7 for s in json.loads(done.stdout)["stages"]] == [False, True]
    blamed = [line.split()[2].rstrip(":") for line in done.stderr.splitlines()[1:]]
    assert blamed == [f"my-{n}" for n in sorted([*set(PLUGINS) - {"sound"}, "thief"])]
    listing = json.loads(python("-m", "swarmprop", "plugins", "--json").stdout)
    assert listing["optimizers"]["guess"] == {"distribution": "my-sound", "options": {"size": "7"}}
    assert listing["optimizers"]["pso"]["distribution"] == "swarmprop"


@pytest.mark.parametrize("off", ["all", "My_Sound, my-thief"])
def test_plugins_can_be_switched_off(python, off):
    done = python("-m", "swarmprop", "minimize", "sphere", "--method", "guess", off=off)
    assert "unknown optimizer 'guess'" in done.stderr
    assert "my-sound is switched off" in done.stderr
    assert ("my-broken failed" in done.stderr) == (off != "all")


def test_importing_swarmprop_loads_no_plugin(python):
    code = "import sys, swarmprop; print({'sound', 'importlib.metadata'} & set(sys.modules))"
    assert python("-c", code).stdout == "set()\n"


def test_the_listing(swarmprop):
    words = " ".join(swarmprop("plugins").out.split())
    assert "pso swarmprop size=40, inertia=None" in words
    assert "henon swarmprop to fit" in words
    assert "damping=0.001" in swarmprop("plugins", "lm").out
    assert "unknown optimizer 'ml'" in swarmprop("plugins", "ml").error
