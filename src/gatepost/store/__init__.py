"""What Gatepost keeps on disk: policy layers, trust and the audit log."""
