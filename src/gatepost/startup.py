"""Sets up imports for a process that `launcher.py` has started, and that may live for a single tool call."""

import gc
import marshal
import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import MAGIC_NUMBER
from io import FileIO


def start() -> None:
    if sys.argv[1:2] == ["hook"]:
        gc.disable()
    sys.meta_path.insert(0, _OwnModules)  # type: ignore[arg-type]
    sys.meta_path.append(_InstalledPackages)  # type: ignore[arg-type]

    from gatepost.__main__ import main

    main()


class _OwnModules:
    """Goes straight to the bytecode that Python has cached for a module of Gatepost's, with no search for it.

    Bytecode that is missing or not of the present source is left to Python, which writes it anew.
    """

    @classmethod
    def find_spec(cls, name: str, path: list[str] | None, target: object = None) -> object:
        if not (path and name.startswith("gatepost.")):
            return None
        folder, stem = path[0], name.rpartition(".")[2]
        if is_package := os.access(f"{folder}/{stem}", os.F_OK):
            folder, stem = f"{folder}/{stem}", "__init__"
        try:
            source = os.stat(f"{folder}/{stem}.py")
            with FileIO(f"{folder}/__pycache__/{stem}.{sys.implementation.cache_tag}.pyc") as file:
                cached = file.readall()
        except OSError:
            return None
        # PEP 552: the magic number, four bytes of flags, and the source's time and size.
        stamp = (int(source.st_mtime) & 0xFFFFFFFF).to_bytes(4, "little") + source.st_size.to_bytes(4, "little")
        if not cached.startswith(MAGIC_NUMBER + bytes(4) + stamp):
            return None
        code = marshal.loads(memoryview(cached)[16:])
        spec = ModuleSpec(name, cls, origin=f"{folder}/{stem}.py", loader_state=code)  # type: ignore[arg-type]
        spec.submodule_search_locations = [folder] if is_package else None
        return spec

    @staticmethod
    def create_module(spec: object) -> None:
        return None

    @staticmethod
    def exec_module(module: object) -> None:
        names = vars(module)
        names["__file__"] = names["__spec__"].origin
        exec(names["__spec__"].loader_state, names)


class _InstalledPackages:
    """The last finder of modules. When all the others have failed, it does what `-S` left out."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> object:
        if path is not None or name in sys.stdlib_module_names:
            return None
        import site
        from importlib.machinery import PathFinder

        sys.meta_path.remove(cls)  # type: ignore[arg-type]
        site.main()
        return PathFinder.find_spec(name)
