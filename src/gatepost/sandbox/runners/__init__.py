"""The programs that can start a command: the host itself, bubblewrap, Podman and Docker."""
