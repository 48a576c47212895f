"""The guarded fetch, and the proxy through which a sandbox reaches its allowed hosts."""
