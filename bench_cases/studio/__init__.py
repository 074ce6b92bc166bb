"""The source of the `studio` suite: tasks that the paper leaves out, and how they are frozen."""
