"""Support for test_fault_injection.py: a continuous workload, and the faults injected while it runs."""
