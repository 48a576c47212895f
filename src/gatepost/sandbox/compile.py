"""Turns a policy's restrictions, and the disk as it stands, into the confinement for one command."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from gatepost.disk.git import layout
from gatepost.disk.git.files import real
from gatepost.disk.git.layout import Layout
from gatepost.model import paths
from gatepost.sandbox import git_settings, machine, repositories
from gatepost.sandbox.knowledge import knowledge
from gatepost.sandbox.mounts import ancestry, within
from gatepost.sandbox.profile import Confinement, RunnerError, TrackedMasks, Unplantable
from gatepost.sandbox.runners.launch import find_program
from gatepost.sandbox.survey import Access, Findings, Restrictions, Surveyor
from gatepost.sandbox.traces.placeholders import is_placeholder
from gatepost.sandbox.traces.sweep import Watch
from gatepost.sandbox.tree import Tree

_MOST_LINKS = 40


class Setup(NamedTuple):
    """What is the same for every command in a project. Paths are absolute and real."""

    project: str
    home: str
    environment: Mapping[str, str]
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # Gatepost's own state. No call can have these shown.
    passed_variables: tuple[str, ...] = ()
    permits: Callable[[str, int], bool] | None = None
    private_hosts: tuple[str, ...] = ()
    loopback_ports: tuple[int, ...] = ()
    image: str | None = None


class CallRights(NamedTuple):
    """What the judged call was allowed, and what has been refused in this run. Paths are absolute and real."""

    reads: Collection[str] = ()
    writes: Collection[str] = ()  # Each opens that one path.
    trees: Collection[str] = ()  # Each opens a folder with all that is protected in it, as `rm -r` needs.
    refused_reads: Collection[str] = ()
    refused_writes: Collection[str] = ()

    def opens(self, path: str) -> bool:
        return path in self.writes or within(self.trees)(path)


class Compiler:
    """Keep one for as long as the policy stays the same: only its first command pays for a whole walk."""

    def __init__(self, setup: Setup, restrictions: Restrictions) -> None:
        for folder in (setup.project, *setup.writable):
            if paths.is_inside(setup.home, folder):
                raise RunnerError(f"{folder} holds the home folder, which a sandbox hides. Name a folder inside it.")
        self.setup = setup
        self.tree = Tree()
        self._restrictions = restrictions
        self._tracked = repositories.TrackedFiles()
        self._git = find_program("git", setup.environment, (setup.project, *setup.writable))
        self._environment = machine.short_environment(setup.environment, setup.passed_variables, setup.home)
        self._guarded_names = [
            name
            for name in (*knowledge().unplantable, *knowledge().watched)
            if name == ".git" or self._is_restricted(f"{setup.project}/{name}")
        ]
        self._surveyor = Surveyor(restrictions, self.tree, self._guarded_names)

    def compile(self, rights: CallRights = CallRights()) -> Confinement:  # noqa: B008 (it is immutable)
        setup = self.setup
        own = repositories.own_layout(setup.project)
        shown = self._shown(own, rights)
        walked = [path for path in (*shown.changeable, *shown.readable) if os.path.isdir(path)]
        found = self._surveyor.survey(walked)
        user = git_settings.user_entries(self._git, setup.project, setup.home, setup.environment)
        git = repositories.protect(found.git_folders, own, setup.home, user)
        protected = _Protected(shown.changeable, rights, found)

        anchored = {path: self._access(path) for path in self._restrictions.anchored if os.access(path, os.F_OK)}
        protected.hide(*found.hidden, *git.masked, *rights.refused_reads)
        protected.hide(*(path for path, access in anchored.items() if access is Access.HIDDEN))
        protected.fix(*found.read_only, *git.read_only, *(path for path, access in anchored.items() if access))
        at_top = [f"{setup.project}/{name}" for name in knowledge().unplantable if name in self._guarded_names]
        protected.forbid(*(Unplantable(path) for path in at_top if path not in found.git_folders))
        protected.forbid(*git.unplantable, *map(Unplantable, (*rights.refused_writes, *setup.hidden)))

        masked = sorted({*protected.masked, *setup.hidden, *machine.system_secrets(), *machine.bound_sockets()})
        stand_ins = [path for path in protected.unplantable if not os.path.lexists(path) or is_placeholder(path)]
        users_excludes = repositories.users_excludes_file(user, setup.home, setup.environment)
        accepted = [*found.loaded, *rights.writes, *(path for path, it in found.listings.items() if it.is_closed)]
        return shown._replace(
            readable=(*shown.readable, *machine.toolchains(setup.home, setup.environment, shown.changeable)),
            caches=machine.in_home(setup.home, knowledge().caches),
            stores=machine.in_home(setup.home, knowledge().stores),
            masked=tuple(masked),
            read_only=tuple(sorted(protected.read_only)),
            unplantable=tuple(protected.unplantable.values()),
            substitutes={path: text for path, text in git.substitutes.items() if not rights.opens(path)},
            home_files={
                ".gitconfig": git_settings.render(git_settings.without_credentials(user)),
                repositories.EXCLUDES_FILE: repositories.excludes(setup.project, [*masked, *stand_ins], users_excludes),
            },
            tracked_masks=self._tracked_masks(protected.masked, own, found, shown.changeable),
            watch=Watch(
                [folder for folder in shown.changeable if folder in walked],
                self._guarded_names,
                accepted,
                list(rights.trees),
                protected.links,
            ),
        )

    def _shown(self, own: Layout | None, rights: CallRights) -> Confinement:
        """The folders in sight, before anything in them is protected."""
        setup = self.setup
        repository = (own.common_dir,) if own and not paths.is_inside(own.common_dir, setup.project) else ()
        writable = [folder for folder in setup.writable if os.path.exists(folder)]
        readable = [folder for folder in setup.readable if os.path.exists(folder)]
        deliveries = []
        for path in filter(self._may_be_shown, sorted({*rights.writes, *rights.trees})):
            if within([setup.project, *repository, *writable])(path):
                continue
            absent = [step for step in ancestry(path) if not os.path.lexists(step)]
            if not absent:
                writable.append(path)
            elif not within([*knowledge().system, *readable])(path) and paths.parent(absent[-1]) != "/":
                deliveries.append(absent[-1])
        in_sight = within([setup.project, *repository, *writable, *readable, *knowledge().system])
        readable += [path for path in rights.reads if self._may_be_shown(path) and not in_sight(path)]
        return Confinement(
            setup.project,
            setup.home,
            tuple(writable),
            repository,
            tuple(filter(os.path.exists, readable)),
            deliveries=tuple(deliveries),
            permits=setup.permits,
            private_hosts=setup.private_hosts,
            loopback_ports=setup.loopback_ports,
            environment=self._environment,
            image=setup.image,
        )

    def _may_be_shown(self, path: str) -> bool:
        """Leave to list `~` or `/tmp` is not leave to read all that is in them."""
        is_special = within(["/dev", "/proc", "/sys", "/run", *self.setup.hidden])(path)
        is_channel = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
        holds_too_much = any(
            paths.is_inside(it, path) for it in (self.setup.home, self.setup.project, "/tmp", "/var/tmp")
        )
        return not (is_special or is_channel or holds_too_much)

    def _tracked_masks(
        self, masked: Collection[str], own: Layout | None, found: Findings, changeable: Sequence[str]
    ) -> tuple[TrackedMasks, ...]:
        if not masked or self._git is None:
            return ()
        tops = {paths.parent(path) for path in found.loaded if path.endswith("/.git")} - {self.setup.project}
        nested = [layout.at(f"{top}/.git", top) for top in tops]
        usable = [it for it in (own, *nested) if it and within(changeable)(it.git_dir)]
        return tuple(filter(None, (self._tracked.among(masked, repository, self._git) for repository in usable)))

    def _access(self, path: str) -> Access:
        return self._restrictions.access(path, is_folder=os.path.isdir(path), is_installed=False)

    def _is_restricted(self, path: str) -> bool:
        if any(paths.is_inside(anchor, path) for anchor in self._restrictions.anchored):
            return True
        return any(self._restrictions.access(path, is_folder=kind, is_installed=False) for kind in (True, False))


class _Protected:
    """Gathers protected paths by their real names, leaving out what the call was allowed to write."""

    def __init__(self, changeable: Sequence[str], rights: CallRights, found: Findings) -> None:
        self.masked: set[str] = set()
        self.read_only: set[str] = set()
        self.unplantable: dict[str, Unplantable] = {}
        self.links: dict[str, str] = {}
        self._is_changeable = within(changeable)
        self._rights = rights
        self._listings = found.listings

    def hide(self, *protected: str) -> None:
        for path in protected:
            self.masked.update(self._around_the_call(self._follow(path)))

    def fix(self, *protected: str) -> None:
        for path in filter(os.path.lexists, protected):
            if os.path.lexists(target := self._follow(path)):
                self.read_only.update(self._around_the_call(target))
            else:
                self.forbid(Unplantable(path))

    def forbid(self, *entries: Unplantable) -> None:
        for path, content in entries:
            target = self._follow(path)
            if not self._is_changeable(target):
                continue
            # A placeholder can stand only in a real folder. Where a file is in the way, that file is fixed.
            first = next(step for step in ancestry(target) if self._is_real_folder(paths.parent(step)))
            if self._around_the_call(first) == [first]:
                self.unplantable[first] = Unplantable(first, content if first == target else None)
            else:
                self.read_only.update(self._around_the_call(first))

    def _is_real_folder(self, path: str) -> bool:
        return os.path.isdir(path) and not is_placeholder(path)

    def _follow(self, path: str, links_left: int = _MOST_LINKS) -> str:
        """The real path. Each link on the way is noted, to be put back if the command changes it."""
        if paths.parent(path) in self._listings and not os.path.islink(path):
            return path
        if self._rights.opens(path) and os.path.islink(path):
            return path
        for step in ancestry(path):
            if links_left and os.path.islink(step):
                link = f"{real(paths.parent(step))}/{paths.base_name(step)}"
                if self._is_changeable(link) and link not in self.links and not self._rights.opens(link):
                    self.links[link] = os.readlink(link)
                    self.read_only.add(link)
                    self._follow(paths.join(paths.parent(link), self.links[link]), links_left - 1)
        return real(path)

    def _around_the_call(self, path: str) -> list[str]:
        """The path, or where the call may write inside it, all else that it holds."""
        if self._rights.opens(path):
            return []
        if not any(paths.is_inside(opened, path) for opened in (*self._rights.writes, *self._rights.trees)):
            return [path]
        return [kept for entry in _entries(path) for kept in self._around_the_call(self._follow(entry))]


def _entries(folder: str) -> Iterable[str]:
    return [f"{folder}/{name}" for name in os.listdir(folder)] if os.path.isdir(folder) else ()
