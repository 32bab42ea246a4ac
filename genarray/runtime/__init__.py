"""What a process knows of itself: its rank, cores, memory, tuning and progress."""
