"""Every public argument and return value is explained.

Ruff holds the docstrings' style, but passes one that has no `Args` at all.
"""

import inspect

import griffe
import pytest

import gazelens


def public_objects():
    """The public names, and the public methods and properties of the classes among them."""
    for name in gazelens.__all__:
        value = getattr(gazelens, name)
        yield pytest.param(value, id=name)
        members = vars(value) if inspect.isclass(value) else {}
        for key, member in members.items():
            is_method = inspect.isroutine(member) or hasattr(member, "__get__")
            if is_method and (key == "__call__" or not key.startswith("_")):
                yield pytest.param(getattr(value, key), id=f"{name}.{key}")


def faults(value):
    docstring = inspect.getdoc(value)
    if not docstring:
        return ["no docstring"]
    is_class = inspect.isclass(value)
    if not (inspect.isfunction(value.__init__ if is_class else value) or inspect.ismethod(value)):
        return []
    sections = griffe.parse_google(griffe.Docstring(docstring), warnings=False)
    explained = {
        entry.name.lstrip("*")
        for section in sections
        if section.kind.value in ("parameters", "attributes")
        for entry in section.value
    }
    signature = inspect.signature(value)
    arguments = {name for name in signature.parameters if name != "self" and name[0] != "_"}
    found = [f"`{name}` is not explained" for name in sorted(arguments - explained)]
    returns_a_value = not is_class and signature.return_annotation is not None
    if returns_a_value and not any(s.kind.value in ("returns", "yields") for s in sections):
        found.append("no Returns")
    return found


@pytest.mark.parametrize("value", list(public_objects()))
def test_the_docstring_explains_each_argument_and_the_result(value):
    assert faults(value) == []


def test_a_bare_docstring_is_faulted():
    def double(value: int) -> int:
        """Twice the value."""

    assert faults(double) == ["`value` is not explained", "no Returns"]
