"""How much input Gatepost will look at. Past a limit the answer is quick, and is doubt or worse."""

MIB = 1024 * 1024

COMMAND_BYTES = MIB
SIMPLE_COMMANDS = 2_000
NESTING = 50
PAYLOAD_BYTES = 32 * MIB
POLICY_BYTES = MIB

PATH_LENGTH = 4_096
PATHS_PER_CALL = 10_000
GLOB_ENTRIES = 50_000
TREE_ENTRIES = 200_000
