"""Methods are imported by name, so mypy cannot hold them to their protocols. This does."""

import inspect
from dataclasses import fields

import pytest

from ambulo.fog import methods as fog
from ambulo.force import methods as force
from ambulo.models.methods import allowed
from ambulo.screen import methods as screen

JOBS = [
    (fog.METHODS, fog.FogMethod, [fog.ChoosesChannels, fog.LooksBack]),
    (force.METHODS, force.ForceMethod, []),
    (screen.METHODS, screen.ScreenMethod, []),
]
CASES = {f"{job[0].job} {name}": (name, *job) for job in JOBS for name in job[0].listed}


@pytest.mark.parametrize(("name", "registry", "protocol", "abilities"), CASES.values(), ids=CASES)
def test_a_method_has_what_its_protocols_ask_for(name, registry, protocol, abilities):
    (method,) = registry.choose(name)
    for kind in [protocol, *(ability for ability in abilities if isinstance(method.module, ability))]:
        for member, declared in vars(kind).items():
            if inspect.isfunction(declared) and not member.startswith("_"):
                arguments = list(inspect.signature(declared).parameters)[1:]
                inspect.signature(getattr(method.module, member)).bind(*arguments)
    for option in fields(method.settings):
        for value in [option.default, *(allowed(option).search or ())]:
            assert getattr(registry.choose(name, {option.name: value})[0].settings, option.name) == value
