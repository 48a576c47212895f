"""The `gatepost` command. A hook runs before every tool call, so it does not wait for the rest to be imported."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] and "--help" not in sys.argv:
        from gatepost.hosts.process import run_hook

        run_hook(sys.argv[2:])
    elif sys.argv[1:2] in (["confined"], ["confirm"]) and len(sys.argv) == 4:
        from gatepost.hosts.rewritten import run_rewritten

        sys.exit(run_rewritten(*sys.argv[1:]))
    else:
        from gatepost.cli.app import run

        run()


if __name__ == "__main__":
    main()
