from benchmarks.timing import free_port

__all__ = ["free_port"]
