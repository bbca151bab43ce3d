"""Makes an ordinary Python function a checker or a routine for `repok generate --schema`.

    python3 -m repok check MODULE:FUNCTION
    python3 -m repok run MODULE:FUNCTION

A function gets the whole value, or the properties that its parameters are named after. An object is a
dict whose properties are attributes too. A checker accepts by returning something true, and rejects by
returning something false or by failing an `assert`.
"""

import contextlib
import functools
import importlib
import inspect
import json
import linecache
import math
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Mapping, Sequence

__all__ = ["call", "cases"]

# repok reads no deeper JSON than 128 levels, the answer around a result included.
_DEEPEST = 120


def call(function, value):
    """Calls a function on a value as `run` does, and gives its result as JSON would hold it."""
    return json.loads(json.dumps(_as_json(_apply(function, _loads(json.dumps(value))))))


def cases(path):
    """The value and the result of each test in a file of `repok export --format jsonl`.

    Tests on which the routine has failed have no result, and are left out.
    """
    with open(path, encoding="utf-8") as file:
        rows = [json.loads(line) for line in file if line.strip()]
    return [(row["inputs"]["value"], row["result"]) for row in rows if row["failure"] is None]


class _Unusable(Exception):
    """The function does not fit this module. That is no failure of a test."""


class _Object(dict):
    def __getattribute__(self, name):
        """A property wins over a method of its name, such as `items`."""
        return self[name] if name in self else super().__getattribute__(name)

    __setattr__ = dict.__setitem__


def _loads(text):
    return json.loads(text, object_hook=_Object)


def _as_json(value, depth=0):
    if depth > _DEEPEST:
        raise _Unusable(f"a result holds itself, or is nested more than {_DEEPEST} deep")

    if isinstance(value, dict):
        return {key: _as_json(item, depth + 1) for key, item in dict.items(value)}
    if isinstance(value, (set, frozenset)):
        return [_as_json(item, depth + 1) for item in sorted(value, key=repr)]
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, (int, float, str)):
        return value
    if isinstance(value, (list, tuple)) or (isinstance(value, Iterable) and not hasattr(value, "__dict__")):
        return [_as_json(item, depth + 1) for item in value]
    if not hasattr(value, "__dict__"):
        raise _Unusable(f"a result holds a {type(value).__name__}, which JSON cannot; return it as text or a list")
    return _as_json(vars(value), depth)


@functools.lru_cache(maxsize=None)
def _named_parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return [it for it in parameters if it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY)]


# For each function that has been given an object: whether it got the properties by name.
_takes_properties = {}


def _apply(function, value):
    if not isinstance(value, dict):
        return function(value)

    parameters = _named_parameters(function)
    given = [it.name for it in parameters if it.name in value]
    is_by_name = bool(parameters) and all(it.name in given or it.default is not it.empty for it in parameters)

    # The names of the properties that are absent are not known here, and a guess would give wrong counts.
    was_by_name = _takes_properties.setdefault(function, is_by_name)
    if is_by_name != was_by_name or (is_by_name and not given):
        raise _Unusable(
            f"it is unclear whether `{function.__name__}` takes the whole value or its properties; "
            "call it from a function of one parameter that has no default, and is not named as a property"
        )
    return function(**{name: value[name] for name in given}) if is_by_name else function(value)


# Reads. A view is no real dict or list, so that no built-in function can read past it unseen.


_VIEW_ATTRIBUTES = {"_value", "_pointer", "_read", "_parts"}


class _View:
    def __init__(self, value, pointer, read):
        self._value = value
        self._pointer = pointer
        self._read = read
        self._parts = {}

    def __getattr__(self, name):
        """A method that only the real value has, or a property whose name starts with an underscore."""
        if hasattr(self._value, name) or re.match("_[^_]", name):
            self._read.setdefault(None)
        raise AttributeError(name)

    def __setattr__(self, name, value):
        if name not in _VIEW_ATTRIBUTES:
            raise TypeError("a view cannot be changed")
        super().__setattr__(name, value)

    def __reduce_ex__(self, _protocol):
        raise TypeError("the reads of a view's copy would not be seen")

    def _note(self, key):
        pointer = self._pointer + "/" + str(key).replace("~", "~0").replace("/", "~1")
        self._read.setdefault(pointer)
        return pointer

    def _part(self, key):
        """One view of each part, so that `is` and `id` work as they do on the value."""
        if key not in self._parts:
            pointer = self._note(key)
            self._parts[key] = _view(self._value[key], pointer, self._read)
        return self._parts[key]


class _ObjectView(_View, Mapping):
    __class__ = _Object

    def __getitem__(self, key):
        return self._part(key)

    def __getattribute__(self, name):
        is_property = not name.startswith("_") and name in self
        return self[name] if is_property else super().__getattribute__(name)

    def __contains__(self, key):
        self._note(key)
        return key in self._value

    def _keys(self):
        """They depend on the properties that are absent, whose names are not known here."""
        self._read.setdefault(None)
        return dict.keys(self._value)

    def __iter__(self):
        return iter(self._keys())

    def __len__(self):
        return len(self._keys())

    def __bool__(self):
        # One property that is there settles it, and the others stay unread.
        for key in self._value:
            self._note(key)
            return True
        return bool(self._keys())

    def __repr__(self):
        return repr(dict(self))


class _ArrayView(_View, Sequence):
    __class__ = list

    def __getitem__(self, index):
        positions = range(len(self._value))[index]
        if isinstance(index, slice):
            return [self._part(position) for position in positions]
        return self._part(positions)

    def __len__(self):
        return len(self._value)

    def __eq__(self, other):
        return isinstance(other, list) and len(self) == len(other) and all(a == b for a, b in zip(self, other))

    def __add__(self, other):
        return list(self) + list(other)

    def __iadd__(self, _other):
        raise TypeError("a view cannot be changed")

    def __radd__(self, other):
        return list(other) + list(self)

    def __repr__(self):
        return repr(list(self))


def _view(value, pointer, read):
    if isinstance(value, dict):
        if not _VIEW_ATTRIBUTES.isdisjoint(value):
            read.setdefault(None)
        return _ObjectView(value, pointer, read)
    if isinstance(value, list):
        return _ArrayView(value, pointer, read)
    return value


@functools.lru_cache(maxsize=None)
def _may_see_views(code):
    """`type` tells a view from the value, so that a checker could reject it before reading anything."""
    if "type" not in code.co_names:
        return False
    # The name may be that of a property.
    source = "".join(linecache.getlines(code.co_filename))
    return not source or re.search(r"(?<![.\w\"'])type\b", source) is not None


def _reads(function, line, is_valid):
    """The pointers that the checker reads. None if that is not known, as when it changes its value."""
    read = {"": None}

    def watch(frame, event, argument):
        if frame.f_code.co_filename == __file__:
            return None
        frame.f_trace_lines = False

        # A view causes these where only a real value will do, and the checker may catch them.
        is_refused = event == "exception" and issubclass(argument[0], (TypeError, AttributeError))
        if is_refused or _may_see_views(frame.f_code):
            read.setdefault(None)
        return watch

    view = _view(_loads(line), "", read)
    try:
        with _tracing(watch):
            agrees = _accepts(function, view) == is_valid
    except Exception:
        return None
    return list(read) if agrees and None not in read else None


# Traces.

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")) + ("<", __file__)


def _trace(function, line):
    """Each step from one line of the user's code to another."""
    steps = []
    home = getattr(inspect.unwrap(function), "__code__", _trace.__code__).co_filename

    def enter(frame, _event, _argument):
        path = frame.f_code.co_filename
        if path != home and path.startswith(_LIBRARIES):
            return None
        file = os.path.basename(path)
        last = frame.f_lineno

        def step(frame, event, _argument):
            nonlocal last
            if event in ("line", "return"):
                steps.append(f"{file}:{last} to {frame.f_lineno if event == 'line' else 'return'}")
                last = frame.f_lineno
            return step

        return step

    value = _loads(line)
    with _tracing(enter):
        _accepts(function, value)
    return steps


@contextlib.contextmanager
def _tracing(tracer):
    earlier = sys.gettrace()
    sys.settrace(tracer)
    try:
        yield
    finally:
        sys.settrace(earlier)


# The two programs.


def _accepts(function, value):
    try:
        return bool(_apply(function, value))
    except AssertionError:
        return False


def _check(function, line):
    """The verdict comes from the plain value. Any exception but that of `assert` ends the program."""
    answer = {"valid": _accepts(function, _loads(line))}
    read = _reads(function, line, answer["valid"])
    if read is not None:
        answer["read"] = read
    if answer["valid"]:
        answer["trace"] = _trace(function, line)
    return answer


def _run(function, line):
    try:
        # A generator does its work, and may fail, only as its items are taken.
        return {"result": _as_json(_apply(function, _loads(line)))}
    except _Unusable:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return {"failure": f"{error!r} at {os.path.basename(place.filename)}:{place.lineno}"}


def _main(arguments):
    programs = {"check": _check, "run": _run}
    if len(arguments) != 2 or arguments[0] not in programs or ":" not in arguments[1]:
        sys.exit(__doc__)

    # What the user's code prints must not be taken for an answer.
    answers = sys.stdout
    sys.stdout = sys.stderr

    sys.path.insert(0, os.getcwd())
    module, path = arguments[1].split(":", 1)
    function = functools.reduce(getattr, path.split("."), importlib.import_module(module.removesuffix(".py")))
    for line in sys.stdin.buffer:
        answer = programs[arguments[0]](function, line)
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    try:
        _main(sys.argv[1:])
    except _Unusable as error:
        sys.exit(f"repok.py: {error}")
