"""Puts the steps together: loads the policy, judges a call, asks for consent and keeps the record."""
