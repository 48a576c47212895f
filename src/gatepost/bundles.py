"""Caches a module's bytecode together with that of the modules it brings in, so that a hook reads a few files.

A hook needs some 150 modules, and to find and open one costs more than to run it. A bundle is kept as Python keeps a
`.pyc`: in the package's `__pycache__`, written on first use, and void once one of its sources has changed. Where that
folder cannot be written, Python imports as usual.
"""

import marshal
import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import PathFinder, SourceFileLoader
from types import CodeType, ModuleType

_OWN = "gatepost."
_FOLDER = os.path.join(os.path.dirname(__file__), "__pycache__")
_MADE_FOR = (sys.version, sys.base_prefix, _FOLDER)

Bundle = dict[str, CodeType]
"""Modules of Gatepost and of the standard library, each after those that it imports."""


class Bundles:
    """A finder and loader for `sys.meta_path`. It takes no import locks, so only one thread may be importing."""

    def __init__(self) -> None:
        self._open: Bundle | None = None
        """What is being loaded. It is empty while a bundle is being made."""

    def find_spec(self, name: str, path: list[str] | None, target: object = None) -> ModuleSpec | None:
        if self._open is not None:
            return self._spec(name, self._open[name].co_filename) if name in self._open else None
        if not name.startswith(_OWN):
            return None
        if bundle := _read(name):
            return self._spec(name, bundle[name].co_filename, bundle)
        found = PathFinder.find_spec(name, path) if os.access(_FOLDER, os.W_OK) else None
        return self._spec(name, found.origin) if found and found.origin else None

    def _spec(self, name: str, source: str, bundle: Bundle | None = None) -> ModuleSpec:
        spec = ModuleSpec(name, self, origin=source, loader_state=bundle)  # type: ignore[arg-type]
        spec.has_location, spec.submodule_search_locations = True, _folders_of(source)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if self._open:
            exec(self._open[module.__name__], vars(module))
            return
        self._open = vars(module)["__spec__"].loader_state or {}
        try:
            if self._open:
                _run(self._open, module)
            else:
                _run_and_bundle(module)
        finally:
            self._open = None


def _folders_of(source: str) -> list[str] | None:
    """Where the modules of a package are. None for a module that is no package."""
    return [os.path.dirname(source)] if source.endswith("__init__.py") else None


def _run(bundle: Bundle, wanted: ModuleType) -> None:
    """Gatepost's modules have no cycles, so they can simply run in order. The others wait until they are imported."""
    for name, code in bundle.items():
        if name == wanted.__name__:
            exec(code, vars(wanted))
        elif name.startswith(_OWN) and name not in sys.modules:
            _add_module(name, code)


def _add_module(name: str, code: CodeType) -> None:
    package, _, stem = name.rpartition(".")
    if package not in sys.modules:
        __import__(package)
    module = ModuleType(name)
    module.__file__, module.__spec__ = code.co_filename, ModuleSpec(name, None, origin=code.co_filename)
    vars(module.__spec__)["_initializing"] = False  # Each `from` statement asks, and is slow to find it missing.
    if folders := _folders_of(code.co_filename):
        module.__path__ = folders
    sys.modules[name] = module
    try:
        exec(code, vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    setattr(sys.modules[package], stem, module)


def _run_and_bundle(wanted: ModuleType) -> None:
    """Python moves a module to the end of `sys.modules` once it has run, which gives the order."""
    before, own = set(sys.modules), SourceFileLoader(wanted.__name__, vars(wanted)["__file__"])
    own.exec_module(wanted)
    loaders = [
        loader
        for name, module in sys.modules.copy().items()
        if name not in before and (name.startswith(_OWN) or name.partition(".")[0] in sys.stdlib_module_names)
        if isinstance(loader := getattr(module, "__loader__", None), SourceFileLoader)
    ]
    try:  # noqa: SIM105 (importing contextlib here would keep it out of the bundles that need it)
        _write(_file(wanted.__name__), [*loaders, own])
    except OSError:
        pass


def _write(path: str, loaders: list[SourceFileLoader]) -> None:
    """The stamps come first, so that a source that changes meanwhile voids the bundle."""
    stamps = {loader.path: _stamp(loader.path) for loader in loaders}
    bundle = {loader.name: loader.get_code(loader.name) for loader in loaders}
    draft = f"{path}.{os.getpid()}"
    try:
        with open(draft, "wb") as file:
            marshal.dump((_MADE_FOR, stamps, bundle), file)
        os.replace(draft, path)
    except OSError:
        os.unlink(draft)


def _read(wanted: str) -> Bundle | None:
    try:
        with open(_file(wanted), "rb", buffering=0) as file:
            made_for, stamps, bundle = marshal.loads(file.read())
        is_current = made_for == _MADE_FOR and all(_stamp(source) == stamps[source] for source in stamps)
    except (OSError, EOFError, ValueError, TypeError):
        return None
    return bundle if is_current else None


def _file(wanted: str) -> str:
    return f"{_FOLDER}/{wanted}.{sys.implementation.cache_tag}.bundle"


def _stamp(source: str) -> tuple[int, int]:
    status = os.stat(source)
    return status.st_mtime_ns, status.st_size
