from types import ModuleType, SimpleNamespace

import pytest
from probes import RandomSearch

import swarmprop as sp
from swarmprop.optimizers import PSO
from swarmprop.registry import Registry, installed


def point(distribution, load):
    return SimpleNamespace(name="plugin", dist=SimpleNamespace(name=distribution), load=load)


def offering(optimizers, hook="swarmprop_optimizers"):
    return lambda: type("Plugin", (), {hook: sp.hookimpl(lambda self: optimizers)})()


def test_the_built_ins_arrive_through_entry_points():
    entry = installed().entries["optimizer"]["pso"]
    assert (entry.value, entry.distribution) == (PSO, "swarmprop")
    with pytest.raises(ValueError, match="unknown optimizer"):
        Registry([]).find("optimizer", "pso")


def test_faulty_plugins_are_reported_and_the_rest_work():
    registry = Registry(
        [
            point("a-thief", offering({"pso": RandomSearch, "not-a-name": RandomSearch})),
            point("broken", lambda: __import__("no_such_module")),
            point("misspelt", offering({"x": RandomSearch}, "swarmprop_optimisers")),
            point("sound", offering({"random_search": RandomSearch})),
            point("swarmprop", offering({"pso": PSO})),
        ]
    )
    assert registry.find("optimizer", "pso") is PSO
    assert registry.find("optimizer", "random_search") is RandomSearch
    blamed = [fault.split()[1].rstrip(":") for fault in registry.faults]
    assert blamed == ["a-thief", "a-thief", "broken", "misspelt"]


def test_a_plugin_that_was_half_imported_is_read_again():
    module = ModuleType("plugin")
    registry = Registry([point("early", lambda: module)])
    with pytest.raises(ValueError, match="plugin early has no hooks"):
        registry.find("optimizer", "late")
    module.swarmprop_optimizers = sp.hookimpl(lambda: {"late": RandomSearch})
    assert registry.find("optimizer", "late") is RandomSearch
