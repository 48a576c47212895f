"""The sandbox of one project under one policy: the one class that the rest of Gatepost needs."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence

from gatepost.disk.locate import Locator
from gatepost.disk.places import places_of
from gatepost.model import paths
from gatepost.model.effects import Connect
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Verdict
from gatepost.policy.grammar import Subject
from gatepost.policy.layers import Policy
from gatepost.sandbox import health
from gatepost.sandbox.compile import Compiler, Setup
from gatepost.sandbox.gaps import gaps
from gatepost.sandbox.process import Streams
from gatepost.sandbox.profile import Confinement, Gap, RunnerError
from gatepost.sandbox.restrictions import PolicyRestrictions
from gatepost.sandbox.rights import NO_RIGHTS, CallRights
from gatepost.sandbox.run import Outcome, run, runner_named
from gatepost.sandbox.runners.host import Host


class Sandbox:
    """Keep one for as long as the policy stays the same: only its first command pays for a whole walk."""

    def __init__(
        self, policy: Policy, new_locator: Callable[[], Locator], environment: Mapping[str, str], hidden: Iterable[str]
    ) -> None:
        """`hidden` are the real paths of Gatepost's own folders."""
        self._policy, self._new_locator, self._environment = policy, new_locator, environment
        self._hidden = tuple(hidden)
        self._places = new_locator().places
        self.runner = runner_named(policy.settings.runner, environment, self._untrusted())

    def run(
        self,
        command: str | Sequence[str],
        streams: Streams,
        rights: CallRights = NO_RIGHTS,
        *,
        cwd: str | None = None,
        seconds: float | None = None,
        pass_signals: bool = False,
        host_environment: Mapping[str, str] | None = None,
    ) -> Outcome:
        """With `host_environment` the command runs on the host with those variables; the host runner needs them.

        Raises RunnerError if, and only if, nothing has run.
        """
        places, runner, tree = self._places, self.runner, None
        if host_environment is not None:
            runner = Host(self._environment, self._untrusted())
            confinement = Confinement(places.project, places.home, environment=host_environment)
        elif not runner.isolates:
            raise RunnerError("The host runner was given no environment for the command, so it did not run.")
        else:
            confinement, tree = self.confinement(rights, cwd), self._compiler.tree
        return run(
            runner, confinement, command, streams, cwd=cwd, seconds=seconds, pass_signals=pass_signals, tree=tree
        )

    def confinement(self, rights: CallRights = NO_RIGHTS, cwd: str | None = None) -> Confinement:
        try:
            return self._compiler.compile(rights, cwd)
        except (OSError, GatepostError) as error:
            raise RunnerError(f"The sandbox could not be set up, so the command did not run. {error}") from error

    def health(self) -> health.Health:
        return health.check(self.runner, self._policy.settings.image)

    def gaps(self) -> list[Gap]:
        nothing = Confinement(self._places.project, self._places.home)
        return gaps(self._policy, self.confinement() if self.runner.isolates else nothing, self.runner)

    @functools.cached_property
    def _compiler(self) -> Compiler:
        places, settings = self._places, self._policy.settings
        writable = self._folders(settings.roots)
        setup = Setup(
            places.project,
            places.home,
            self._environment,
            writable=writable,
            on_demand=tuple(root for root in places.roots if root not in (places.project, *writable)),
            readable=self._folders(settings.sandbox_reads),
            hidden=self._hidden,
            passed_variables=settings.pass_env,
            permits=self._permits if self._allows_a_domain() and not settings.airgap else None,
            private_hosts=settings.private_hosts,
            loopback_ports=settings.ports,
            image=settings.image,
        )
        return Compiler(setup, PolicyRestrictions(self._policy, self._new_locator))

    def _folders(self, written: Sequence[str]) -> tuple[str, ...]:
        roots = places_of(self._places.project, (), self._places.home, written, ()).roots
        return tuple(root for root in roots if not paths.is_inside(root, self._places.project))

    def _untrusted(self) -> tuple[str, ...]:
        """A root that holds the home would rule out all the user's own programs, and no sandbox accepts one."""
        roots = (*self._places.worktrees, *self._folders(self._policy.settings.roots))
        return tuple(root for root in roots if not paths.is_inside(self._places.home, root))

    def _allows_a_domain(self) -> bool:
        rules = (parsed for document in self._policy.documents for parsed in document.rules)
        allows = (patterns for rule, patterns in rules if rule.verdict is Verdict.ALLOW)
        return any(subject is Subject.HOST for patterns in allows for subject, _ in patterns)

    def _permits(self, host: str, port: int) -> bool:
        policy, connect = self._policy, Connect(host)
        return bool(policy.allows.covering(connect)) and not (
            policy.denies.matching(connect) or policy.asks.matching(connect)
        )
