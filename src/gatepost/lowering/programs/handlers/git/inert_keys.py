"""Config keys that cannot make git start a program or send data elsewhere. Every other key is suspect.

Names are in lower case. `remote.*` is the section with any subsection, and the variable `*` is any variable. Every git
command needs these tables, and as TOML they would cost each hook the import of a parser.
"""

from collections.abc import Mapping

WITH_ANY_VALUE: Mapping[str, str] = {
    "add": "ignoreerrors",
    "advice": "*",
    "am": "keepcr threeway",
    "apply": "ignorewhitespace whitespace",
    "author": "email name",
    "blame": "blankboundary coloring date markignoredlines markunblamablelines showemail showroot",
    "branch": "autosetupmerge autosetuprebase sort",
    "branch.*": (
        "description gh-merge-base github-pr-base-branch github-pr-owner-number gk-last-accessed gk-last-modified "
        "gk-merge-base gk-merge-target gk-target-base merge rebase vscode-merge-base"
    ),
    "checkout": "defaultremote guess thresholdforparallelism workers",
    "color": "*",
    "color.*": "*",
    "column": "*",
    "commit": "cleanup gpgsign status verbose",
    "committer": "email name",
    "core": (
        "abbrev autocrlf bare bigfilethreshold checkstat commentchar commitgraph compression deltabaselimit eol "
        "excludesfile filemode fscache fsync fsyncmethod hidedotfiles ignorecase ignorestat logallrefupdates "
        "longpaths loosecompression multipackindex packedgitlimit packedgitwindowsize precomposeunicode preloadindex "
        "quotepath repositoryformatversion safecrlf sharedrepository sparsecheckout sparsecheckoutcone splitindex "
        "symlinks trustctime untrackedcache warnambiguousrefs whitespace"
    ),
    "credential": "usehttppath username",
    "credential.*": "provider usehttppath username",
    "diff": (
        "algorithm colormoved colormovedws context ignoresubmodules indentheuristic interhunkcontext mnemonicprefix "
        "noprefix relative renamelimit renames statgraphwidth submodule wserrorhighlight"
    ),
    "diff.*": "binary wordregex xfuncname",
    "extensions": "objectformat partialclone preciousobjects refstorage relativeworktrees worktreeconfig",
    "feature": "experimental manyfiles",
    "fetch": (
        "fsckobjects negotiationalgorithm output parallel prune recursesubmodules showforcedupdates writecommitgraph"
    ),
    "format": "pretty signoff subjectprefix",
    "gc": "auto autodetach autopacklimit writecommitgraph",
    "gitflow.*": "bugfix develop feature hotfix master release support versiontag",
    "github": "user",
    "gpg": "format",
    "grep": "column extendedregexp fullname linenumber patterntype threads",
    "gui": "encoding geometry wmstate",
    "http": "lowspeedlimit lowspeedtime postbuffer version",
    "i18n": "commitencoding logoutputencoding",
    "index": "skiphash sparse threads version",
    "init": "defaultbranch",
    "lfs": "concurrenttransfers fetchexclude fetchinclude locksverify repositoryformatversion",
    "lfs.*": "access locksverify",
    "log": "abbrevcommit date decorate excludedecoration follow mailmap showroot",
    "maintenance": "auto strategy",
    "merge": "autostash conflictstyle ff log renamelimit renames stat verbosity",
    "merge.*": "name",
    "pack": "threads usesparse windowmemory",
    "pull": "autostash ff rebase",
    "push": "autosetupremote default followtags",
    "rebase": "abbreviatecommands autosquash autostash missingcommitscheck stat updaterefs",
    "remote.*": (
        "fetch gh-resolved glab-resolved partialclonefilter promisor prune skipdefaultupdate skipfetchall tagopt"
    ),
    "rerere": "autoupdate enabled",
    "status": "aheadbehind branch relativepaths renames short showstash showuntrackedfiles submodulesummary",
    "submodule": "active fetchjobs recurse",
    "submodule.*": "active branch fetchrecursesubmodules ignore shallow",
    "tag": "forcesignannotated gpgsign sort",
    "transfer": "fsckobjects",
    "user": "email name signingkey useconfigonly",
    "worktree": "guessremote userelativepaths",
}

# Inert while the value is a path, or a URL of a transport that is built into git.
WITH_AN_ADDRESS: Mapping[str, str] = {
    "branch.*": "pushremote remote",
    "remote": "pushdefault",
    "remote.*": "pushurl url",
    "submodule.*": "url",
}

WITH_THESE_VALUES: Mapping[str, tuple[str, ...]] = {
    "core.editor": ("true", ":"),
    "core.fsmonitor": ("", "true", "false", "0", "1"),
    "core.pager": ("", "cat", "less"),
    "credential.helper": ("",),
    "diff.lfs.textconv": ("cat",),
    "filter.lfs.clean": ("git-lfs clean -- %f",),
    "filter.lfs.process": ("git-lfs filter-process", "git-lfs filter-process --skip"),
    "filter.lfs.required": ("true", "false"),
    "filter.lfs.smudge": ("git-lfs smudge -- %f", "git-lfs smudge --skip -- %f"),
    "merge.*.driver": ("true",),
    "pager.*": ("false", "cat"),
    "sequence.editor": ("true", ":"),
    "submodule.*.update": ("checkout", "merge", "none", "rebase"),
}
