"""Other tools' rules in Gatepost's terms: the part that both `gatepost import` and the ANDY_* variables need."""
