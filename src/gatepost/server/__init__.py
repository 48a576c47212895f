"""The resident server: decisions over HTTP, approvals from afar, and the page. Nothing else depends on it."""
