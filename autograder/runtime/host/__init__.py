"""Starting, driving and stopping kernels from the trusted side."""
