"""Reads other tools' rules, settings and trusted folders, for `gatepost import`."""
