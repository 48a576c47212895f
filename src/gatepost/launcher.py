"""Starts Gatepost from `python -I -S launcher.py`, which is how an installed hook runs.

`-I` keeps a repository's environment and files from choosing the code that runs. `-S` saves the time that Python
spends on installed packages, which most calls never need.
"""

import os
import sys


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


if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    sys.meta_path.append(_InstalledPackages)  # type: ignore[arg-type]

    from gatepost.__main__ import main

    main()
