"""Holds the source to the docstring rules in CONTRIBUTING.md."""

import ast
import re
from pathlib import Path

import pytest

from ambulo.workflow.experiment import Common

SOURCE = Path(__file__).parents[1] / "src" / "ambulo"
MODULES = sorted(path.relative_to(SOURCE).as_posix() for path in SOURCE.rglob("*.py"))
ARRAY = re.compile(r"ndarray|Tensor|ArrayLike")


def exported_from(module):
    """The names of this module that users can reach, by the stubs that declare the interface."""
    names = set()
    for stub in SOURCE.rglob("__init__.pyi"):
        for line in ast.parse(stub.read_text(encoding="utf-8")).body:
            if stub.parent / f"{str(getattr(line, 'module', '')).replace('.', '/')}.py" == SOURCE / module:
                names |= {alias.name for alias in line.names}
    return names


def public(parent):
    kinds = (ast.FunctionDef, ast.ClassDef)
    return [node for node in parent.body if isinstance(node, kinds) and not node.name.startswith("_")]


def section(docstring, *titles):
    found = re.search(rf"^(?:{'|'.join(titles)})\n-+\n(.*?)(?=^\w+\n-+$|\Z)", docstring, re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def parameters_of(node):
    if isinstance(node, ast.ClassDef):
        start = [part for part in node.body if getattr(part, "name", "") == "__init__"]
        return parameters_of(start[0]) if start else []
    given = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
    if node.args.kwarg and "Unpack[Common]" in ast.unparse(node.args.kwarg):
        given += map(ast.arg, Common.__annotations__)
    return [parameter for parameter in given if parameter.arg not in ("self", "cls")]


def faults_of(node, is_exported):
    """Everything has a summary. What users call has all its parts described; everything else, its arrays."""
    docstring = ast.get_docstring(node)
    if not docstring:
        yield "has no docstring"
        return
    lines = re.findall(r"^(\S.*?)(?: : (.*))?$", section(docstring, "Parameters"), re.MULTILINE)
    described = {name.strip("* "): kind for names, kind in lines for name in names.split(",")}
    parameters = {given.arg: ast.unparse(given.annotation or ast.Constant("")) for given in parameters_of(node)}
    for name, annotation in parameters.items():
        if name not in described and (is_exported or ARRAY.search(annotation)):
            yield f"does not describe {name} under Parameters"
        elif ARRAY.search(annotation) and "shape" not in described[name]:
            yield f"does not give the shape of {name}"
    if isinstance(node, ast.FunctionDef):
        rest = {given.arg for given in (node.args.vararg, node.args.kwarg) if given}
        yield from (f"describes {name}, which it does not take" for name in set(described) - set(parameters) - rest)
        returned, told = ast.unparse(node.returns or ast.Constant(None)), section(docstring, "Returns", "Yields")
        if ARRAY.search(returned) and "shape" not in (told or docstring):
            yield "does not give the shape of what it returns"
        elif is_exported and returned != "None" and not told and not node.decorator_list:
            yield "has no Returns"


def is_algorithm(module, node):
    return ("/methods/" in module and node.name == "fit") or "Notes\n---" in (ast.get_docstring(node) or "")


def faults_in(source, module, exported):
    tree = ast.parse(source)
    found = [] if ast.get_docstring(tree) or module == "__main__.py" else ["the module has no docstring"]
    for top in public(tree):
        for node in [top, *(public(top) if isinstance(top, ast.ClassDef) else [])]:
            faults, docstring = list(faults_of(node, top.name in exported)), ast.get_docstring(node) or ""
            if is_algorithm(module, node) and not re.search(r"^1\. .*^2\. ", section(docstring, "Notes"), re.M | re.S):
                faults.append("does not number its steps under Notes")
            if is_algorithm(module, node) and not section(docstring, "References").strip():
                faults.append("does not name its source under References")
            found += [f"{node.name}, line {node.lineno}, {fault}" for fault in faults]
    return found


@pytest.mark.parametrize("module", MODULES)
def test_everything_public_is_documented(module):
    assert not faults_in((SOURCE / module).read_text(encoding="utf-8"), module, exported_from(module))


def test_the_check_finds_what_is_missing():
    source = '"""A module."""\ndef bare(): ...\ndef fit(acc: np.ndarray, n: int) -> np.ndarray:\n    """Fits."""'
    assert [fault.split(", ")[2] for fault in faults_in(source, "fog/methods/new.py", set())] == [
        "has no docstring",
        "does not describe acc under Parameters",
        "does not give the shape of what it returns",
        "does not number its steps under Notes",
        "does not name its source under References",
    ]
    assert "analyze" in exported_from("analysis.py")
