"""tar, zip, unzip and gzip: which files go into an archive, and where its members come out."""

from gatepost.lowering.programs.arguments import Arguments, parse
from gatepost.lowering.programs.findings import Findings
from gatepost.lowering.programs.roles import apply_spec
from gatepost.model import paths
from gatepost.model.effects import Action, Nature, Tag
from gatepost.model.trees import NameFilter, Tree
from gatepost.model.words import Unknown, Word, shown


def tar(arguments: Arguments, found: Findings) -> None:
    first = arguments.words[1] if len(arguments.words) > 1 else "-"
    if isinstance(first, Unknown) and not first.prefix.startswith("-"):
        found.could_be_anything(first)
    elif isinstance(first, str) and not first.startswith("-"):
        if not first.isalnum() or len(first) > len(arguments.spec.options):
            found.could_be_anything(Unknown(first))
            return
        respelled = parse(arguments.spec, _with_dashes(arguments))
        found.flags.update(respelled.flags)
        apply_spec(respelled, found)
        return
    packs = arguments.has("-c", "-r", "-u")
    for archive in arguments.values("-f"):
        if ":" in shown(archive).partition("/")[0] and not paths.has_drive(shown(archive)):
            found.give_up("its archive is on another machine")
            found.connect(Unknown(shown(archive)))
        elif archive != "-":
            found.access(Action.WRITE if packs else Action.READ, archive)
    if packs:
        _pack(arguments, found)
    elif arguments.has("-x") and not arguments.has("-O"):
        for folder in arguments.values("-C") or ["."]:
            found.chdir(folder)
            _unpack(".", found)
        if arguments.has("-P"):
            _unpack(Unknown("the paths in the archive"), found)


def _with_dashes(arguments: Arguments) -> tuple[Word, ...]:
    """`tar cfC a b` means `tar -c -f a -C b`."""
    program, letters, *rest = arguments.words
    words, values = [program], iter(rest)
    for letter in shown(letters):
        words.append(f"-{letter}")
        if (option := arguments.spec.options.get(f"-{letter}")) and option.roles:
            words.append(next(values, ""))
    return (*words, *values)


def _pack(arguments: Arguments, found: Findings) -> None:
    """`-C` and `--exclude` only apply to the operands after them."""
    options = {place: given for given in arguments.options for place in given.places}
    tree = Tree(follows_links=arguments.has("-h"), leave_out_file="--exclude={}", leave_out_folder="--exclude={}")
    operands = set(arguments.operands)
    for place, word in enumerate(arguments.words):
        if given := options.get(place):
            value = given.values[0] if given.values and place == given.places[0] else None
            if value is not None and "-C" in given.option.spellings:
                found.chdir(value)
            elif isinstance(value, str) and "--exclude" in given.option.spellings and len(tree.names) < 50:
                names, folders = (*tree.names, NameFilter(value, False)), (*tree.skip_folders, value)
                tree = tree._replace(names=names, skip_folders=folders)
        elif place and word in operands:
            found.access(Action.READ, word, tree)
            if isinstance(word, str) and word.startswith("@"):
                found.access(Action.READ, word[1:])  # BSD tar copies the members of that archive.
            if arguments.has("--remove-files"):
                found.access(Action.DELETE, word, tree, follows_link=False)


def _unpack(folder: Word, found: Findings) -> None:
    """The members' names cannot be seen, so this is more than an edit."""
    found.at_least(Nature.CHANGES)
    found.access(Action.WRITE, folder, Tree())
    found.rearrange(folder)


def zip_(arguments: Arguments, found: Findings) -> None:
    if not arguments.operands:
        return
    archive, *members = arguments.operands
    if isinstance(archive, str) and archive != "-" and "." not in paths.base_name(archive):
        archive += ".zip"
    if archive != "-":
        found.access(Action.WRITE, archive)
    tree = Tree(follows_links=not arguments.has("-y")) if arguments.has("-r") else None
    for member in members:
        found.access(Action.READ, member, tree)
        if arguments.has("-m"):
            found.access(Action.DELETE, member, tree, follows_link=False)
            found.hazard(Tag.DESTRUCTIVE, arguments.given("-m")[0].word, "deletes the files that it packs")


def unzip(arguments: Arguments, found: Findings) -> None:
    # Only options before the archive's name count; later ones are taken for the names of members.
    looks = [given for given in arguments.given("-l", "-p", "-c", "-t", "-v", "-z", "-Z") if given.places[0] == 1]
    if arguments.operands and not (looks and not arguments.unlisted):
        for folder in arguments.values("-d") or ["."]:
            _unpack(folder, found)


def gzip(arguments: Arguments, found: Findings) -> None:
    expands = arguments.has("-d") or arguments.spec.name != "gzip"
    for file in arguments.operands:
        if file == "-" or arguments.has("-c", "-l", "-t"):
            continue
        if isinstance(file, Unknown) or (expands and not file.endswith((".gz", ".tgz"))):
            found.access(Action.WRITE, Unknown(f"what {shown(file)} turns into"))
        elif expands:
            found.access(Action.WRITE, file[:-3] if file.endswith(".gz") else f"{file[:-4]}.tar")
        else:
            found.access(Action.WRITE, f"{file}.gz")
        if not arguments.has("-k"):
            found.access(Action.DELETE, file, follows_link=False)
