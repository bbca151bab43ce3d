"""Makes an ordinary Python function a checker or a routine for `repok generate --schema`.

    python3 -m repok check MODULE:FUNCTION
    python3 -m repok run MODULE:FUNCTION

A function gets the whole value, or the properties that its parameters are named after. An object is a
dict whose properties are attributes too. A checker accepts by returning something true, and rejects by
returning something false or by failing an `assert`.
"""

import functools
import importlib
import inspect
import json
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Mapping, Sequence

__all__ = ["call", "cases"]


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


class _Object(dict):
    def __getattribute__(self, name):
        """A property wins over a method of its name, such as `items`."""
        return self[name] if name in self else super().__getattribute__(name)

    __setattr__ = dict.__setitem__


def _loads(text):
    return json.loads(text, object_hook=_Object)


def _as_json(value):
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in dict.items(value)}
    if isinstance(value, (set, frozenset)):
        return [_as_json(item) for item in sorted(value, key=repr)]
    if isinstance(value, (list, tuple)):
        return [_as_json(item) for item in value]
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return str(value)
    if value is None or isinstance(value, (int, float, str)):
        return value
    return _as_json(vars(value))


@functools.lru_cache(maxsize=None)
def _named_parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return [it for it in parameters if it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY)]


def _apply(function, value):
    if not isinstance(value, dict):
        return function(value)

    parameters = _named_parameters(function)
    given = [it.name for it in parameters if it.name in value]
    if parameters and all(it.name in given or it.default is not it.empty for it in parameters):
        return function(**{name: value[name] for name in given})
    return function(value)


# Reads. A view is no real dict or list, so that no built-in function can read past it unseen.


class _View:
    def __init__(self, value, pointer, read):
        self._value = value
        self._pointer = pointer
        self._read = read
        self._parts = {}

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

    def __radd__(self, other):
        return list(other) + list(self)

    def __repr__(self):
        return repr(list(self))


def _view(value, pointer, read):
    if isinstance(value, dict):
        return _ObjectView(value, pointer, read)
    if isinstance(value, list):
        return _ArrayView(value, pointer, read)
    return value


@functools.lru_cache(maxsize=None)
def _may_see_views(function):
    """`type` tells a view from the value, so that a checker could reject it before reading anything."""
    try:
        return re.search(r"\btype\(", inspect.getsource(inspect.getmodule(function))) is not None
    except (OSError, TypeError):
        return True


def _reads(function, line, is_valid):
    """The pointers that the checker reads. None if that is not known, as when it changes its value."""
    if _may_see_views(function):
        return None

    read = {"": None}
    try:
        agrees = _accepts(function, _view(_loads(line), "", read)) == is_valid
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
    earlier = sys.gettrace()
    sys.settrace(enter)
    try:
        _accepts(function, value)
    finally:
        sys.settrace(earlier)
    return steps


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
        result = _apply(function, _loads(line))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return {"failure": f"{error!r} at {os.path.basename(place.filename)}:{place.lineno}"}
    return {"result": _as_json(result)}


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
    _main(sys.argv[1:])
