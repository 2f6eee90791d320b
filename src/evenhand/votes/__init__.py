"""Any input to one checked, coded table."""
