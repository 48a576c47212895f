"""The `gatepost` command. A hook runs before every tool call, so it does not wait for the rest to be imported."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] and "--help" not in sys.argv:
        from gatepost.hosts.process import run_hook

        run_hook(sys.argv[2:])
    else:
        from gatepost.cli.app import run

        run()


if __name__ == "__main__":
    main()
