"""`fanboard runner`: takes ready work under leases, and runs a program once for each attempt."""
