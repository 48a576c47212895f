"""Sets up imports for a process that `launcher.py` has started, and that may live for a single tool call."""

import gc
import sys

from gatepost.bundles import Bundles


def start() -> None:
    if sys.argv[1:2] == ["hook"]:
        gc.disable()
        sys.meta_path.insert(0, Bundles())  # type: ignore[arg-type]
    sys.meta_path.append(_InstalledPackages)  # type: ignore[arg-type]

    from gatepost.__main__ import main

    main()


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
