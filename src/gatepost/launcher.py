"""Starts Gatepost from `python -I -S launcher.py`, which is how an installed hook runs.

`-I` keeps a repository's environment and files from choosing the code that runs. `-S` saves the time that Python
spends on installed packages, which most calls never need.
"""

import os
import sys

if __name__ == "__main__":
    # Python compiles a script at every start, and a module only once. So all else is in one.
    sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

    from gatepost.startup import start

    start()
