"""Lists all that is public. After a deliberate change:

PYTHONPATH=tests python tests/support/surface.py > tests/surface.txt
"""

import argparse
import ast
import enum
import importlib
import inspect
import typing
from pathlib import Path

import genarray
from genarray.cli.help_texts import value_of
from genarray.cli.main import build_parser
from genarray.export.formats import FORMATS
from genarray.server.app import routes

MADE_BY_GENARRAY = ("GenotypeSlice", "Store")
"""They are exported, but their constructors are not public."""


def is_public(name):
    is_protocol = name.startswith("__") and name not in ("__init__", "__repr__", "__reduce__")
    return is_protocol or not name.startswith("_")


def parameters_of(function):
    """Without the annotations, which each version of Python prints in its own way."""
    return [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]


def members_of(kind):
    """Also the attributes that only instances have, which is why it reads the source."""
    if issubclass(kind, enum.Enum):
        return dict(sorted(kind.__members__.items()))
    own = (each for each in kind.__mro__ if each.__module__.startswith("genarray."))
    body = [node for each in own for node in ast.parse(inspect.getsource(each)).body[0].body]
    names = [node.name for node in body if isinstance(node, ast.FunctionDef)]
    for node in body:
        for each in ast.walk(node):
            if isinstance(getattr(each, "ctx", None), ast.Store):
                if isinstance(each, ast.Attribute) and ast.unparse(each.value) == "self":
                    names.append(each.attr)
                elif isinstance(each, ast.Name) and not isinstance(node, ast.FunctionDef):
                    names.append(each.id)
    return {name: getattr(kind, name, None) for name in sorted(filter(is_public, names))}


def types_in(annotation):
    if isinstance(annotation, type) and annotation.__module__.startswith("genarray."):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from types_in(argument)


def python_names():
    """The exports, the types that they return, and the members of both, by their full names."""
    waiting, found = [(name, getattr(genarray, name)) for name in genarray.__all__], {}
    while waiting:
        name, value = waiting.pop()
        if name in found:
            continue
        found[name] = value
        if isinstance(value, type):
            waiting += [(f"{name}.{key}", each) for key, each in members_of(value).items()]
        elif inspect.isfunction(function := getattr(value, "fget", value)):
            returned = inspect.signature(function).return_annotation
            waiting += [(kind.__name__, kind) for kind in types_in(returned)]
    return dict(sorted(found.items()))


def is_called_by_users(name, value):
    if not isinstance(value, type):
        return inspect.isroutine(value)
    has_own_constructor = not issubclass(value, BaseException | enum.Enum)
    return has_own_constructor and name in genarray.__all__ and name not in MADE_BY_GENARRAY


def python_lines():
    for name, value in python_names().items():
        line = name
        if is_called_by_users(name, value):
            line += str(inspect.Signature(parameters_of(value)))
        if isinstance(value, enum.Enum):
            line += f" = {value.value}"
        elif isinstance(value, type) and issubclass(value, BaseException):
            line += f" extends {', '.join(base.__name__ for base in value.__bases__)}"
        elif "." not in name and name not in genarray.__all__:
            line += " is returned, but not exported"
        yield line


def export_options():
    modules = {name: importlib.import_module(f"genarray.export.{name}") for name in FORMATS}
    return {name: parameters_of(module.write)[2:] for name, module in modules.items()}


def parsers():
    """By what is typed to reach them."""
    parser = build_parser()
    [commands] = (each for each in parser._actions if isinstance(each, argparse._SubParsersAction))
    return {each.prog: each for each in (parser, *commands.choices.values())}


def command_lines():
    for command, parser in parsers().items():
        yield command
        for action in parser._actions:
            if isinstance(action, argparse._HelpAction | argparse._SubParsersAction):
                continue
            words = [", ".join(action.option_strings), value_of(action)]
            words.append("(required)" if action.required and action.option_strings else "")
            yield "    " + " ".join(filter(None, words))


def route_lines():
    for route in routes(settings=None):
        yield f"{', '.join(sorted(route.methods - {'HEAD'}))} {route.path_format}"


def listing():
    sections = {
        "Python": python_lines(),
        "Export formats, with their options": (
            f"{name}({', '.join(map(str, options))})" for name, options in export_options().items()
        ),
        "Commands": command_lines(),
        "HTTP": route_lines(),
    }
    return "\n".join("\n".join([f"# {title}", *lines, ""]) for title, lines in sections.items())


PINNED = Path(__file__).parents[1] / "surface.txt"

if __name__ == "__main__":
    print(listing(), end="")
